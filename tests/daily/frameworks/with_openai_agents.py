"""An agent of the OpenAI Agents SDK, which is asynchronous and uses the Responses API."""

from agents import Agent, Runner, function_tool


@function_tool
def weather(city: str) -> str:
    """Say what the weather is like in a city."""
    return f"snowing in {city}"


def ask(question):
    agent = Agent(name="Forecaster", instructions="Be brief.", model="gpt-5.5", tools=[weather])
    return Runner.run_sync(agent, question).final_output
