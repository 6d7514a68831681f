import pytest

from tests.support.faults import CRASHES, FAULTS, Trial, broker_crash

pytestmark = pytest.mark.kafka

# It takes long, and to a worker it is much like a restart. benchmarks/faults.py runs it.
QUICK_FAULTS = [fault for fault in FAULTS if fault is not broker_crash]


@pytest.mark.parametrize("fault", QUICK_FAULTS)
def test_nothing_is_lost(deployment, model_of_each_scope, fault):
    trial = Trial(deployment, model_of_each_scope, rate=1_000)
    damage = trial.run(fault)
    assert damage.sent >= 1_000
    assert (damage.lost, damage.wrong, damage.dead_letters) == (0, 0, trial.bad_messages)
    assert damage.repeated == 0 or fault in CRASHES
