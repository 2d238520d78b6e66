"""Run a third party's program where only loopback exists, with an empty home.

There, the providers' names lead to a scripted model, with a certificate that only this run trusts.
So the program and TRICE both keep their default addresses.
"""

import json
import os
import ssl
import subprocess
import sys

from aiohttp import web

from tests.adapters.first_request import HOSTS, certify
from tests.kit import ROOT
from trice.formats.metering import Usage
from trice.rehearsal.scripted import Answer
from trice.rehearsal.scripted.server import ScriptedServer
from trice.suites import toy

GATEWAY = "llm.example.com"
NAMES = (*HOSTS, "chatgpt.com", GATEWAY)


def run_offline(folder, command, env, model="toy"):
    """Runs it in `folder/work`, and returns its `code`, `out` and `err`, and what was `served`."""
    certify(folder, NAMES)
    for name in ("home", "work", "tmp"):
        (folder / name).mkdir(exist_ok=True)
    (folder / "hosts").write_text(f"127.0.0.1 localhost {' '.join(NAMES)}\n")
    own = dict.fromkeys(("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"), str(folder / "ca.pem"))
    own |= {"HOME": str(folder / "home"), "TMPDIR": str(folder / "tmp")}
    own |= {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT), "PWD": str(folder / "work")}
    confined = [
        *("bwrap", "--unshare-all", "--uid", "0", "--cap-add", "CAP_NET_BIND_SERVICE"),
        *("--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
        *("--tmpfs", "/run", "--bind", folder, folder),
        *("--ro-bind", folder / "hosts", "/etc/hosts"),
    ]
    done = subprocess.run(
        [*confined, sys.executable, "-m", __name__, model, *command],
        cwd=folder / "work",
        env=own | env,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def usage_of(served):
    return Usage.total(Usage(**each["usage"]) for each in served)


def forecaster(messages, tools):
    """Asks the first tool about Oslo, and then repeats what it said."""
    usage = Usage(fresh_input=100 * len(messages), cache_read=64, output=20)
    if said := next((each.text for each in messages if each.role == "tool"), None):
        return Answer(f"It is {said}.", usage=usage)
    return Answer("", tools[0], {"city": "Oslo"}, usage=usage)


class _Providers(ScriptedServer):
    async def _start(self, port):
        port = await super()._start(port)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain("../server.pem", "../server.key")
        await web.TCPSite(self._runner, "127.0.0.1", 443, ssl_context=context).start()
        return port

    async def _handle(self, http):
        if http.method != "POST":
            return web.Response(status=426 if "Upgrade" in http.headers else 404)
        return await super()._handle(http)


def _main(model, *command):
    with _Providers(toy.ToyModel() if model == "toy" else forecaster) as server:
        streams = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        done = subprocess.run(command, **streams)
    served = [
        {"target": each.target, "headers": each.headers, "usage": dict(each.usage)}
        for each in server.served
        if each.usage.input_tokens
    ]
    found = {"code": done.returncode, "out": done.stdout, "err": done.stderr}
    print(json.dumps(found | {"served": served, "faults": server.faults}))


if __name__ == "__main__":
    _main(*sys.argv[1:])
