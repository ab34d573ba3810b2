import subprocess
import sys

PROGRAM = """
import os, threading, time
from stretto.workers.keeper.forking import fork_lock

no_forks, library, inside = fork_lock(), threading.Lock(), threading.Event()

def duty():
    with no_forks, library:
        inside.set()
        time.sleep(0.2)

threading.Thread(target=duty).start()
inside.wait()
if os.fork() == 0:
    os._exit(library.locked())
print(os.wait()[1])
"""


def test_a_child_inherits_no_lock_from_a_duty():
    assert subprocess.check_output([sys.executable, "-c", PROGRAM], text=True) == "0\n"
