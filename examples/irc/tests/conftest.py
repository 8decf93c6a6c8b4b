import pytest

pytest.register_assert_rewrite("dsh_switchboard.testing.contract")
