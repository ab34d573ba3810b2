import pytest

from stretto import InvalidSettings
from stretto.engine.settings import Settings, redacted

TOML = 'lease = "20s"\nskills = ["a.py"]\n\n[tenants."Zoë"]\nquota = {usd = 10, per = "1d"}\n'


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "stretto.toml"


def test_arguments_come_before_variables_and_variables_before_the_file(file, monkeypatch):
    file.write_text('url = "redis://file"\nlease = 30\nretention = "1h"\nskills = ["file.py"]')
    monkeypatch.setenv("STRETTO_URL", "redis://variable")
    monkeypatch.setenv("STRETTO_LEASE", "40")
    monkeypatch.setenv("STRETTO_SKILLS", "a.py, b")
    settings = Settings.load(url="redis://argument", lease=None)
    assert (settings.url, settings.lease, settings.retention) == ("redis://argument", 40, 3600)
    assert settings.skills == ["a.py", "b"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_may_be_saved_as_people_save_it(file, encoding):
    file.write_text(TOML, encoding=encoding, newline="\r\n")
    quota = Settings.load().tenants["Zoë"].quota
    assert (quota.usd, quota.per) == (10, 86400)


@pytest.mark.parametrize(
    ("wrapped", "warnings"),
    [("Our settings\n\n{}", 1), ("```toml\n{}```\n", 0), ("stretto.toml\n```\n{}```", 1)],
)
def test_the_file_may_be_pasted_with_a_title_or_a_fence(file, caplog, wrapped, warnings):
    file.write_text(wrapped.format(TOML), "utf-8")
    assert Settings.load().lease == 20
    warning = "stretto.toml:1: This looks like a title, and is ignored. Remove it."
    assert caplog.messages == [warning] * warnings


def test_a_file_in_a_legacy_encoding_is_refused_at_its_line(file):
    file.write_text(TOML, "cp1252")
    with pytest.raises(InvalidSettings, match=r"stretto.toml:4: .*Save the file as UTF-8"):
        Settings.load()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("leese = 3", "stretto.toml.*Did you mean 'lease'"),
        ("[shell]\nenbled = true", "shell.enbled.*Did you mean 'enabled'"),
        ("[shell]\nlease = 20", "move it above the first"),
        ("lease = ", "stretto.toml:1: This is not valid TOML"),
        ("lease: 20\nmax_losses = 4", ":1: .*Expected '=' after a key"),
        ("lease 20\nmax_losses = 4", ":1: .*Expected '=' after a key"),
        ("Our settings\n```\nlease = “20s”\n```", r":3: .*Invalid value \(at line 3, column 9\)"),
        ("lease =\xa020", r":1: .*This line has U\+00A0"),
        ("lease = 20\nlease = 30", ":2: .*Cannot overwrite"),
        ('lease = 20\nskills = ["a.py",', ":2: .*end of document"),
        ("[tenants.a]\nquota = {usd = -1}", r"tenants\.a\.quota\.usd"),
        ('[rates]\na = "fast"', "'10/s'"),
        ('url = "ftp://:hunter2@host"', "must begin with redis://"),
    ],
)
def test_a_bad_setting_is_named(file, text, message):
    file.write_text(text + "\n")
    with pytest.raises(InvalidSettings, match=message) as caught:
        Settings.load()
    assert "hunter2" not in str(caught.value)


def test_variables_from_a_file_with_windows_line_ends_give_the_clean_settings(file, monkeypatch):
    values = {"URL": "redis://cache/3", "HOME": "data", "LEASE": "12", "HISTORY_URL": ""}
    loaded = []
    for end in ("", "\r"):
        for name, value in values.items():
            monkeypatch.setenv(f"STRETTO_{name}", value + end)
        loaded.append(Settings.load())
    assert loaded[0].url == "redis://cache/3"
    assert loaded[1] == loaded[0]


def test_a_bad_variable_is_named(file, monkeypatch):
    monkeypatch.setenv("STRETTO_RETENTION", "long")
    with pytest.raises(InvalidSettings, match="in STRETTO_RETENTION: retention"):
        Settings.load()


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("# lease = 1\n\nlease = 1\nmax_losses = 4", 3),
        ("Our settings\n```toml\nmax_losses = 0\n```", 3),
        ("[pools.a]\nconcurrency = 1\n[pools.b]\n# Off\nconcurrency = 0", 5),
        ("lease = 20\nskills = [\n  'a.py',\n  2,\n]", 2),
        ("lease = 20\n\n[webhooks.a]\nurl = 'https://a'", 3),
    ],
)
def test_a_bad_value_is_placed(file, text, line):
    file.write_text(text)
    with pytest.raises(InvalidSettings, match=f"in stretto.toml:{line}: "):
        Settings.load()


@pytest.mark.parametrize(
    ("name", "meant"),
    [("LEESE", "LEASE"), ("MODEL", "MODELS"), ("REDIS_URL", "URL"), ("SHELL_ENABLED", "SHELL")],
)
def test_a_mistyped_variable_is_warned_of(file, monkeypatch, caplog, name, meant):
    for other in ("SERVE_FLOWER_URL", "CODE_INDEXES", "API_PORT", "REDIS_SERVICE_HOST", name):
        monkeypatch.setenv(f"STRETTO_{other}", "hunter2")
    Settings.load()
    warning = f"STRETTO_{name} is no setting, and is ignored. Did you mean STRETTO_{meant}?"
    assert caplog.messages == [warning]


def test_passwords_are_kept_out_of_messages(file):
    url = "redis://me:p@ss@host:1/0?password=pass"
    assert redacted(url) == "redis://host:1/0"
    assert "p@ss" not in repr(Settings.load(url=url))


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_url_of_an_api_serves_clients_only(file, scheme):
    settings = Settings.load(url=f"{scheme}://:hunter2@host")
    assert settings.remote
    with pytest.raises(InvalidSettings, match=f"{scheme}://host is a Stretto API"):
        settings.redis_url()
