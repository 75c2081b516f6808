from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from starlette.responses import PlainTextResponse

from fewpoint import Cloud, FewpointError
from fewpoint.io import open_scan
from fewpoint.ui.labeller import Files
from fewpoint.ui.labeller.server import serving

SECRET = PlainTextResponse("the scan")


@pytest.fixture(scope="module")
def address():
    with serving(SECRET, "127.0.0.1", 0) as running:
        yield urlsplit(running)


def answer(address, path, **headers):
    """What our own server says to a browser that sends these headers."""
    link = HTTPConnection(address.hostname, address.port)
    facts = {"port": address.port, "query": address.query}
    link.request("GET", path.format(**facts), headers={k: v.format(**facts) for k, v in headers.items()})
    response = link.getresponse()
    response.text = response.read().decode()
    link.close()
    return response


@pytest.mark.parametrize("host", ["127.0.0.1:{port}", "localhost:{port}", "localhost:9000"])
def test_our_own_page_may_connect_even_through_a_tunnel(address, host):
    response = answer(address, "/?{query}", Host=host, Origin=f"http://{host}")
    assert response.text == "the scan"
    assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("path", "headers", "reason"),
    [
        ("/", {}, "token"),
        ("/state?token=", {}, "token"),
        ("/state?{query}x", {}, "token"),
        ("/state?token=%C3%A9", {}, "token"),
        ("/?{query}", {"Origin": "https://site.example"}, "other sites"),
        ("/?{query}", {"Origin": "http://127.0.0.1:1"}, "other sites"),
        ("/?{query}", {"Origin": "null"}, "other sites"),
        ("/?{query}", {"Host": "site.example:{port}", "Origin": "http://site.example:{port}"}, "--host"),
    ],
)
def test_no_one_else_may(address, path, headers, reason):
    response = answer(address, path, **headers)
    assert response.status == 403
    assert reason in response.text


def test_a_second_server_gets_the_next_port_and_another_token(address):
    with serving(SECRET, "127.0.0.1", address.port) as other:
        assert urlsplit(other).port > address.port
        assert answer(urlsplit(other), f"/?{address.query}").status == 403


def test_a_host_that_cannot_be_listened_on_is_an_error():
    with pytest.raises(FewpointError, match="Cannot listen"), serving(SECRET, "not..a..name", 0):
        pass


def test_an_export_replaces_no_earlier_file_unless_it_is_named(tmp_path):
    (tmp_path / "a-classified.laz").touch()
    files = Files.beside(tmp_path / "a.laz", clicks=None, result=None, model=None)
    assert (files.result.name, files.model.name) == ("a-classified-2.laz", "a-classified-2.model")


def test_clicks_are_refused_a_name_that_they_could_not_be_read_from(tmp_path):
    files = Files.beside(tmp_path / "a.laz", clicks=tmp_path / "a.geojson", result=None, model=None)
    with pytest.raises(FewpointError, match=r"--labels a name ending in \.csv"):
        files.check(open_scan(Cloud([[0, 0, 0]])))
