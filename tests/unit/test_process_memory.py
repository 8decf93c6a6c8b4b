import subprocess
import sys

import pytest

SOURCE = """
import psutil
from dsh_switchboard.cli.process import run_until_signal
async def main():
    before = psutil.Process().memory_info().rss
    for size in (30, 25):
        b"x" * (size << 20)
    print((psutil.Process().memory_info().rss - before) >> 20)
run_until_signal(main())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it is glibc's habit")
def test_the_memory_of_a_large_file_is_given_back():
    assert int(subprocess.check_output([sys.executable, "-c", SOURCE])) < 5
