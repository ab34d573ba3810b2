"""What a storm blows on: Redis, PostgreSQL, workers and a model provider, each on its host."""

from contextlib import ExitStack, closing, suppress
from itertools import product

from benchmarks.harness.servers import HOST, Postgres
from tests.chaos.storm import workloads
from tests.chaos.storm.network import ADDRESSES, WORKER_HOSTS
from tests.chaos.storm.workloads.models import TEAM_QUOTA
from tests.support.billing import BillingProvider
from tests.support.cluster import Cluster
from tests.support.servers import RedisServer

SLOTS = {"default": 2, "io": 12}
LEASE = 2
_SETTINGS = {
    "lease": LEASE,
    # Chance alone may hit one step three times, which would rightly fail it as `worker_lost`.
    "max_losses": 1000,
    # So that runs leave Redis while late messages and frozen workers still name them.
    "retention": 3,
}
_TOML = f'[quotas.teams]\nlabel = "team"\ntokens = {TEAM_QUOTA}\nper = "36500d"'


class Testbed(ExitStack):
    def __init__(self, network, folder):
        super().__init__()
        self.network, self.folder = network, folder
        #: The host and the pool of each worker that should be alive.
        self.workers = {}

    def start(self):
        with self.network.on("redis"):
            open_to_all = ("--protected-mode", "no")
            self.redis = RedisServer(self.folder / "redis", *open_to_all, host=ADDRESSES["redis"])
        self.callback(self.redis.close)
        self._make_postgres()
        # It bills a token for each byte, which leaves no slack in what a request reserves.
        self.provider = BillingProvider(ADDRESSES["users"], bytes_per_token=1)
        self.provider.pause = 0.005
        self.callback(self.provider.close)
        settings = _SETTINGS | {"history_url": self.history_url}
        self.cluster = Cluster(self.redis.url, self.folder, _TOML, **settings)
        self.enter_context(closing(self.cluster))
        places = {self._launch(*place): place for place in product(WORKER_HOSTS, SLOTS)}
        self.workers = {worker.ready(): place for worker, place in places.items()}

    def live_workers(self):
        """One that has died by itself is replaced, and reported."""
        for worker in self.workers:
            if not worker.alive:
                self.replace(worker)
                raise AssertionError(f"A worker crashed: {worker.log}")
        return list(self.workers)

    def replace(self, worker):
        """As a supervisor would, since a worker that cannot reach Redis refuses to start."""
        place = self.workers.pop(worker)
        for _ in range(20):
            worker = self._launch(*place)
            with suppress(AssertionError):
                self.workers[worker.ready()] = place
                return
            assert not worker.alive and "Cannot use Redis" in worker.output, worker.output
        raise AssertionError(f"No worker could start: {worker.output}")

    def start_postgres(self):
        with self.network.on("postgres"):
            self.postgres.start()
        self.postgres.ready()

    def assert_recovered(self):
        self.live_workers()
        for pool, slots in SLOTS.items():
            self.cluster.assert_all_slots_work(pool, len(WORKER_HOSTS) * slots)
        self.cluster.assert_no_leaks()

    def _launch(self, host, pool):
        variables = {"PROVIDER_URL": self.provider.url, "TASKS_REDIS": self.redis.url}
        with self.network.on(host):
            return self.cluster.launch(pool, SLOTS[pool], workloads.SKILLS, **variables)

    def _make_postgres(self):
        self.folder.chmod(0o711)  # Under root, the server runs as `nobody`.
        (folder := self.folder / "postgres").mkdir()
        (logins := folder / "pg_hba.conf").write_text("host all all all trust")
        self.postgres = Postgres(
            folder,
            listen_addresses=ADDRESSES["postgres"],
            hba_file=str(logins),
            # What it has confirmed must outlive its crash, though not one of the machine.
            synchronous_commit="on",
            fsync="off",
            # This kind ends with the storm's namespaces, however the server does.
            dynamic_shared_memory_type="sysv",
        )
        self.history_url = self.postgres.url.replace(HOST, ADDRESSES["postgres"])
        self.start_postgres()
        self.callback(self.postgres.stop)
