import pytest

from tests.live.rig import running


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with running(tmp_path_factory.mktemp("plant")) as client:
        yield client


@pytest.mark.parametrize(
    ("accepted", "code"),
    [
        ("zh-CN,zh;q=0.9,en;q=0.8", "zh"),
        ("de, zh-Hans;q=0.7, en;q=0.3", "zh"),
        ("zh;q=0.2,en-US", "en"),
        ("zh;q=0", "en"),
        ("*;q=x,../zh.po", "en"),
    ],
)
def test_a_page_follows_the_browser(client, accepted, code):
    assert f'<html lang="{code}">' in client.get("/", headers={"accept-language": accepted}).text


def test_a_persons_choice_comes_first_and_leads_back_to_this_site_only(client):
    def choose(referer):
        return client.get("/language/zh", headers={"referer": referer}).headers["location"]

    assert choose(f"{client.base_url}/tags?sort=name") == "/tags?sort=name"
    assert '<html lang="zh">' in client.get("/", headers={"accept-language": "en"}).text
    for elsewhere in "//example.invalid", "/\\example.invalid", "/enter/pasted":
        assert choose(f"{client.base_url}{elsewhere}") == "/"
    client.cookies.clear()


def test_the_api_stays_in_english(client):
    chinese, english = (
        client.get("/api/sensors/none", headers={"accept-language": each}) for each in ("zh", "en")
    )
    assert chinese.json() == english.json()
    assert chinese.json()["detail"].isascii()
