"""Any Brian2 script on spikingsorn's engine.

Importing this module imports Brian2, and registers the device::

    import spikingsorn.device
    set_device("spikingsorn")
"""

from brian2.devices.device import all_devices

from spikingsorn.device.device import Device

all_devices["spikingsorn"] = Device()

__all__ = ["Device"]
