"""Lists the robots that can be simulated."""

from rc_core.embodiment import Embodiment
from rc_core.errors import UserError
from rc_core.models import unknown
from rc_sim import droid, g1, so101, yam
from rc_sim.rig import Rig

_RIGS = {'so101': so101.RIG, 'droid': droid.RIG, 'yam': yam.RIG, 'g1': g1.RIG}


def find_rig(embodiment: Embodiment) -> Rig:
    if embodiment.name not in _RIGS:
        raise UserError(unknown('simulated robot', embodiment.name, _RIGS))
    return _RIGS[embodiment.name]
