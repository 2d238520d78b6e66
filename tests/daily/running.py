"""The real `trice proxy` as a process, and a proxy in this one."""

import json
import os
import re
import signal
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

from tests.kit import TRICE
from trice.daily.providers import routes_to
from trice.daily.proxy import Proxy, ProxyOptions
from trice.formats.ledger import ledger_files, read_ledger
from trice.formats.metering import Budget
from trice.locations import ledger_dir


@contextmanager
def proxy_process(*options, env=None, cwd=None, stop=signal.SIGINT):
    """Yields its `url` and its opening `lines`. Once it has stopped, also `totals` and `err`."""
    command = [*TRICE, "proxy", "--port", "0", "--json", *map(str, options)]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=cwd, env=os.environ | (env or {}), **streams) as process:
        proxy = SimpleNamespace(lines=[])
        try:
            for line in process.stderr:
                proxy.lines.append(line.strip())
                if "live page" in line:
                    break
            proxy.url = re.search(r"live page is at (\S+)/$", proxy.lines[-1])[1]
            yield proxy
        finally:
            process.send_signal(stop)
        out, proxy.err = process.communicate()
    proxy.code, proxy.totals = process.returncode, json.loads(out)


def proxy_to(upstreams, prices=None, **options):
    routes = routes_to(upstreams, Budget(prices=prices or {}))
    return Proxy(routes, ProxyOptions(ledger=ledger_dir(), **options))


def ledger():
    return [entry for path in ledger_files(ledger_dir()) for entry in read_ledger(path).entries]
