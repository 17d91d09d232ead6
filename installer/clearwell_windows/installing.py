"""What the installer does once the program's files are in place, and the uninstaller before they go."""

import importlib
import pkgutil
import shutil

from clearwell.cli.console import tell
from clearwell.files import make_folder

from . import background, boot, plant_folder, rights
from .places import STATE, Home

_MOST_WAITS = 30  # for the simulated plant's sensors to catch up, which includes their learning again


def install(home: Home, *, for_other_computers: bool) -> None:
    home.remember()
    _prepare_folders(home)
    if backup := plant_folder.back_up(home):
        tell(f"Backed the database up to {backup}.")
    tell("Preparing the calculations for this computer. This takes a few minutes.")
    compile_ahead()
    if for_other_computers:
        plant_folder.admit_other_computers(home)
    if home.at_boot:
        if not boot.is_registered():
            boot.register()
        boot.start()
        tell(f"Clearwell answers at {background.wait_for_address(home, boot.is_running)}.")
    if for_other_computers:
        rights.open_firewall(plant_folder.load_place(home).port)


def uninstall(home: Home) -> None:
    if home.at_boot:
        boot.unregister()
        rights.close_firewall()


def compile_ahead() -> None:
    """Do what a first user would wait for: load the libraries, build and run sensors, report, advise."""
    from clearwell import live
    from clearwell.live.demo import fit_laboratory
    from clearwell.live.doses.next_dose import list_next_doses
    from clearwell.live.server import serving_simulated
    from clearwell.report import sensor_report

    for module in pkgutil.walk_packages(live.__path__, f"{live.__name__}."):
        importlib.import_module(module.name)
    laboratory = fit_laboratory()
    sensor_report(laboratory, "simulated")
    with serving_simulated(laboratory, port=0) as server:
        for _ in range(_MOST_WAITS):
            if server.service.wait_until_applied():
                break
        list(list_next_doses(server.service))


def _prepare_folders(home: Home) -> None:
    make_folder(home.folder)
    make_folder(STATE)
    if not home.at_boot:
        rights.reserve(home.folder, rights.find_own_sid())
    elif not boot.is_registered():  # an upgrade keeps the account and the rights that IT may have chosen
        rights.check_owner(home.folder)
        rights.reserve(home.folder, boot.ACCOUNT_SID)
        rights.reserve(STATE, boot.ACCOUNT_SID, readers=rights.USERS)
        _take_over_own_plant(home)
    plant_folder.furnish(home)


def _take_over_own_plant(home: Home) -> None:
    own = Home.choose(at_boot=False)
    if own.settings.exists() and not home.settings.exists():
        # The settings go last, so that a copy that is cut short is made again.
        all_but_settings = shutil.ignore_patterns(own.settings.name)
        shutil.copytree(own.folder, home.folder, ignore=all_but_settings, dirs_exist_ok=True)
        shutil.copy(own.settings, home.settings)
        tell(f"Copied your plant from {own.folder}.")
