"""The engine on Valkey, and on Redis behind a login, TLS or a Unix socket."""

import json
import shutil
import tempfile
from contextlib import closing
from urllib.parse import quote

import pytest

from stretto import InvalidSettings
from stretto.engine.canvas.app import App
from stretto.engine.errors import Unreachable
from stretto.engine.ledger.ledger import Ledger
from stretto.engine.settings import Settings
from tests.engine.backends.checks import assert_engine_works
from tests.engine.backends.servers import tls_options
from tests.support.cluster import Cluster
from tests.support.servers import RedisServer, free_port, require

#: With all that a URL, or kombu, gives a meaning to.
PASSWORD = "hunter2+@:/;?#%"
QUOTED = quote(PASSWORD, safe="")
#: As docs/reference/redis.md gives them.
ACL = "~stretto* &* +@all -@admin -flushall -flushdb -swapdb"


def check(url, folder, **settings):
    with closing(Cluster(url, folder, **settings)) as cluster:
        cluster.start("default", "io")
        assert_engine_works(cluster)
        with App(url, settings.get("broker_url"), int) as app, app.connection_for_write() as link:
            monitor = app.control.inspect(connection=link, limit=2, timeout=60)
            shown = [monitor.stats(), monitor.conf(), monitor.report()]
        assert all(shown)
        assert "hunter2" not in json.dumps([shown, [one.output for one in cluster.workers]])


def ping(url):
    with closing(Ledger(Settings(url=url), 0)) as ledger:
        return ledger._connection.do(lambda client: client.ping())


@pytest.mark.heavy
def test_valkey_with_a_password(tmp_path):
    binary = require("valkey-server", shutil.which("valkey-server"))
    with closing(RedisServer(tmp_path / "valkey", binary=binary, password=PASSWORD)) as server:
        assert server.client.info()["server_name"] == "valkey"
        check(f"redis://:{QUOTED}@127.0.0.1:{server.port}/0", tmp_path)


@pytest.mark.heavy
def test_tls_with_a_user_who_has_only_strettos_keys(tmp_path):
    (options, authority), port = tls_options(tmp_path), free_port()
    server = RedisServer(tmp_path / "redis", *options, "--tls-port", str(port), password="other")
    with closing(server):
        server.client.execute_command("ACL", "SETUSER", "app", "on", f">{PASSWORD}", *ACL.split())
        url = f"rediss://app:{QUOTED}@127.0.0.1:{port}/3"
        check(f"{url}?ssl_ca_certs={authority}", tmp_path)
        assert server.client.acl_log() == []
        assert list(server.client.info("keyspace")) == ["db3"]

        with pytest.raises(Unreachable, match="certificate verify failed"):
            ping(url)
        with closing(App(url, None, int)) as app, pytest.raises(Exception, match="certificate"):
            app.connection_for_write().channel()


@pytest.mark.heavy
def test_a_unix_socket_with_the_broker_in_another_database(tmp_path):
    # pytest's own folder may be too long a path for a socket.
    with tempfile.TemporaryDirectory() as short:
        server = RedisServer(tmp_path / "redis", "--unixsocket", f"{short}/s", password=PASSWORD)
        with closing(server):
            url = f"unix://:{QUOTED}@{short}/s"
            check(f"{url}?db=1", tmp_path, broker_url=f"{url}?db=2")
            assert list(server.client.info("keyspace")) == ["db1", "db2"]


def test_a_wrong_password_is_named_and_not_shown(tmp_path):
    with closing(RedisServer(tmp_path, password="other")) as server:
        with pytest.raises(Unreachable, match="refused the password") as caught:
            ping(f"redis://:hunter2@127.0.0.1:{server.port}/0")
        assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("redis://:hunter2@host:port/0", "Write it as redis://"),
        ("redis://:hunter2@host/0?ssl_ca_certs=a.pem", "ssl_ca_certs"),
        ("sentinel://:hunter2@a,b/0", r"Write it as sentinel://.*\?master=NAME"),
        ("sentinel://:hunter2@a,,b/0?master=m", "Write it as sentinel://"),
        ("sentinel://a:port/0?master=m&sentinel_password=hunter2", "Write it as sentinel://"),
    ],
)
def test_a_bad_url_is_refused_before_any_connection(url, message):
    with pytest.raises(InvalidSettings, match=message) as caught:
        Ledger(Settings(url=url), 0)
    assert "hunter2" not in str(caught.value)
