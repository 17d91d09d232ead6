import pytest

from clearwell import simulate
from clearwell.language import list_languages, speaking
from clearwell.sensor.levers.roles import is_incoming, is_lever


@pytest.mark.parametrize("code", list_languages()[1:])
@pytest.mark.parametrize("plant", [simulate.basin, simulate.chlorination])
def test_a_translated_name_keeps_its_role(plant, code):
    """Or the demo could not tell the water's flow, and would give no pump setting and no savings."""
    english = plant(days=2).columns
    with speaking(code):
        translated = plant(days=2).columns
    for name, original in zip(translated, english, strict=True):
        assert (is_incoming(name), is_lever(name)) == (is_incoming(original), is_lever(original)), name
