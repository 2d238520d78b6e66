"""A crew of one. It takes its question as an argument, and prints the answer last."""

import sys

from crewai import Agent, Crew, Task
from crewai.tools import tool


@tool("weather")
def weather(city: str) -> str:
    """Say what the weather is like in a city."""
    return f"snowing in {city}"


agent = Agent(
    role="Forecaster", goal="Be brief.", backstory="None.", llm="openai/gpt-5.5", tools=[weather]
)
task = Task(description=sys.argv[1], expected_output="One sentence.", agent=agent)
print(Crew(agents=[agent], tasks=[task]).kickoff().raw)
