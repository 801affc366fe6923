"""What a runner sends of a command's output, and what it keeps on disk."""

import base64
import os

import pytest

from claimboard.cli.runner import capture, results
from claimboard.cli.runner.capture import Capture
from claimboard.cli.runner.masking import Mask

SECRET = "Zq8-Zq7-Zq6-Zq5"
MASK = Mask([("SHOP_TOKEN", SECRET)])
RANDOM = "A1b2" * 10


def captured(text):
    stream, data = Capture(), text.encode()
    for start in range(0, len(data), 65_536):
        stream.add(data[start : start + 65_536])
    return stream


@pytest.mark.parametrize(
    ("name", "value", "printed"),
    [
        ("PGPASSWORD", "hunter22", "hunter22"),
        ("api_key_prod", "hunter22", "hunter22"),
        ("MYSQL_PWD", "it's a secret", "it'\\''s a secret"),
        ("AWS_SECRET_ACCESS_KEY", "/a/b+c/d", "%2Fa%2Fb%2Bc%2Fd"),
        ("DB_PASS", 'say "hi"', 'say \\"hi\\"'),
        ("REGISTRY_AUTH", "me:hunter2", base64.b64encode(b"me:hunter2").decode().rstrip("=")),
        ("DEPLOY_KEY", "first line\nsecond line", "second line"),
        ("DATABASE_URL", "postgres://me:p%40ssword@db/shop", "p@ssword"),
        ("CACHE", "redis://:un/escaped@cache", "un/escaped"),
        ("CONNECTION", "Server=db;Password=hunter22;", "hunter22"),
        ("SECRET", os.fsdecode(b"not \xff UTF-8"), os.fsdecode(b"not \xff UTF-8")),
    ],
)
def test_a_variables_secret_is_hidden_however_it_is_spelt(name, value, printed):
    assert Mask([(name, value)]).hide(os.fsencode(f"<{printed}>")) == "<[hidden]>"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PWD", "/no/such/folder"),
        ("GIT_AUTHOR_NAME", "Margaret"),
        ("MAX_THINKING_TOKENS", "100000"),
        ("KEYBOARD", "dvorak"),
        ("TOKEN_FILE", "tokens.txt"),
        ("USE_AUTH", "false"),
        ("AUTH_PROVIDER", "github"),
        ("GIT_CONFIG_KEY_0", "safe.directory"),
        ("GOOGLE_APPLICATION_CREDENTIALS", __file__),
    ],
)
def test_other_variables_are_shown(name, value):
    assert Mask([(name, value)]).hide(value.encode()) == value


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        *(("\x1b[1m{}.", f"{prefix}_{'0a' * 20}") for prefix in ("cb", "cba", "cbr", "lease")),
        *(
            ("<{}>", prefix + RANDOM)
            for prefix in (
                "sk-ant-api03-",
                "ghp_",
                "github_pat_",
                "glpat-",
                "xoxb-1234-",
                "sk_live_",
                "AIza",
                "npm_",
            )
        ),
        ("<{}>", "AKIA" + "A1B2" * 4),
        ("<{}>", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"),
        ("-----BEGIN RSA PRIVATE KEY-----{}-----END RSA PRIVATE KEY-----", f"\n{RANDOM}\n{RANDOM}\n"),
        ("-----BEGIN PRIVATE KEY-----\n{}", RANDOM),
        ("psql postgres://me:{}@db/shop", "p@ss"),
        ("+ curl -H 'Authorization: Bearer {}' shop", "plain-words"),
        ("+ export SHOP_API_KEY={}\n", "from-a-file"),
        ("+ PGPASSWORD='{}' psql", "two words"),
        ("postgres://me:{}@db/shop", "1234#a,b"),
        ("Starting\n++ db_password={}\n", "from-a-file"),
        ("+ local api_key='{}'\n", "two words"),
        ("+ mysql --password={} shop", "from-a-file"),
        ("+ deploy --access-token={} shop", "from-a-file"),
    ],
)
def test_a_known_shape_is_hidden_though_no_variable_holds_it(around, secret):
    assert Mask([]).hide(around.format(secret).encode()) == around.format("[hidden]")


@pytest.mark.parametrize(
    "text",
    [
        f"{'0a' * 20} task-1234567890-1234567890 é",
        "http://host:80/a@b",
        "http://host:3000?email=ann@example.com",
        "http://[::1]:3000?email=ann@example.com",
        '{"url":"http://host:3000","email":"ann@example.com"}',
        "http://host:3000,ann@example.com",
        "postgres://me:${PGPASSWORD}@db/shop",
        "API_KEY=$FROM_VAULT token=self.token",
        "+    token=self.token",
        'API_KEY=os.environ["API_KEY"]',
        "if TOKEN==expected:",
        'Failed to load module "xapp-gtk3-module"',
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert Mask([]).hide(text.encode()) == text


def test_secrets_that_overlap_are_both_hidden_whole():
    assert Mask([("A_KEY", "one-two"), ("B_KEY", "two-three")]).hide(b"<one-two-three>") == "<[hidden]>"


@pytest.mark.parametrize("filler", [".", "\N{GRINNING FACE}"])
@pytest.mark.parametrize("length", [110_000, 900_000])
def test_no_cut_leaves_a_part_of_a_secret(tmp_path, filler, length):
    edge = filler * (capture.KEPT_AT_EACH_END - 2)
    stream = captured(edge + SECRET + filler * length + SECRET + edge)
    assert "Z" not in stream.text(MASK, tmp_path / "output", for_receipt=False).replace(str(tmp_path), "")
    assert captured(SECRET + filler * 1998).last(2000, MASK) == "n]" + filler * 1998


@pytest.mark.parametrize(("length", "for_receipt"), [(100_000, False), (99_000, True)])
def test_an_output_is_cut_only_past_the_limit(tmp_path, length, for_receipt):
    file = tmp_path / "output"
    assert captured("é" * length + "\n").text(MASK, file, for_receipt=for_receipt) == "é" * length
    assert not file.exists()
    assert "was cut here" in captured("é" * (length + 1)).text(MASK, file, for_receipt=for_receipt)
    assert file.read_text() == "é" * (length + 1)


def test_only_the_latest_outputs_are_kept_and_not_for_ever(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "state_dir", lambda *_: tmp_path)
    spool = results.Spool("http://here", "agent")
    for number in range(10, 25):
        spool.file(f"trn_{number}", "output").touch()
    os.utime(spool.file("trn_15", "output"), (0, 0))
    spool.deliver({"turnId": "trn_24"}, lambda *_, **__: {"outcome": "completed"})
    assert sorted(file.stem for file in tmp_path.iterdir()) == [f"trn_{number}" for number in range(16, 25)]
