"""`claimboard attach`, and the files that a real runner uploads for a receipt."""

import pytest

from tests.support.attachments import PNG, fetch
from tests.support.repositories import Repository, write
from tests.support.shell import Shell

SECRET = "correct-horse-battery"
TOKEN = "ghp_" + "a1" * 18


@pytest.fixture
def shell(home, server):
    with Shell(home, server.url) as shell:
        yield shell


def attached(server, live, key):
    listed = live.person.get_task(id=key)["attachments"]
    return {each["name"]: fetch(server.board, live.person, each) for each in listed}


def test_a_runner_uploads_a_receipts_files_from_its_own_tree_alone(shell, server, live, tmp_path):
    shop = Repository(tmp_path, {".gitignore": ".env\nout\n"}, copy=[".env"])
    (tmp_path / "shot.png").write_bytes(PNG)
    (tmp_path / "outside.txt").write_text("Not the tree's")
    write(shop.root, {".env": "SIZE=2\nDB_PASSWORD=staple-of-a-horse\n"})
    withheld = {
        "../beside.txt": "outside the folder",
        f"{tmp_path}/outside.txt": "outside the folder",
        "out/link": "outside the folder",
        "out/folder/outside.txt": "outside the folder",
        "out/hard": "a hard link",
        "out/pipe": "not a plain file",
        ".git/HEAD": "git's own",
        ".env": "`copy` brings",
        "out/renamed": "`copy` brings",
        "out/secret.bin": "holds a secret",
        "out/huge": "up to 10 MiB",
        "out/missing": "cannot be read",
    }
    script = f"""mkdir out; cp {tmp_path}/shot.png out/; echo Beside > ../beside.txt; ln ../beside.txt out/hard
        ln -s {tmp_path}/outside.txt out/link; ln -s {tmp_path} out/folder; mkfifo out/pipe
        claimboard attach .env; tail -c 18 .env | claimboard attach - --name part
        cp .env out/renamed; echo MORE=3 >> .env; printf '\\0%s' "$SHOP_PASSWORD" > out/secret.bin
        head -c 10485761 /dev/zero > out/huge; printf 'caf\\351 {TOKEN}\\n' > 'out/a log'
        claimboard complete Drawn --file out/shot.png --file "file://$PWD/out/a%20log" \
            {" ".join(f"--file {name}" for name in withheld)}"""
    key = live.person.add(project="shop")
    printed = shell.run(live.agent, "run", "--", "sh", "-c", script, cwd=shop.root, SHOP_PASSWORD=SECRET)
    assert attached(server, live, key) == {"shot.png": PNG, "a log": b"caf\xe9 [hidden]\n"}, printed
    assert (printed.count("`copy` brings"), printed.count("holds a secret")) == (3, 2), printed
    for name, why in withheld.items():
        assert why in printed.partition(f"claimboard: {name} was not attached.")[2].splitlines()[0], name


def test_outside_a_repository_a_turn_attaches_to_its_own_task(shell, server, live):
    write(shell.home, {"report.txt": "All is well", ".netrc": "Private", "data/claimboard.db": "Ours"})
    script = f"""echo "{TOKEN}" | claimboard attach - --name said.txt
        echo "$SHOP_PASSWORD" | iconv -t utf-16 > wide.txt; claimboard attach wide.txt
        claimboard complete Written --file report.txt --file .netrc --file data/claimboard.db"""
    key = live.person.add()
    env = {"SHOP_PASSWORD": SECRET, "CLAIMBOARD_DATA_DIR": str(shell.home / "data")}
    printed = shell.run(live.agent, "run", "--", "sh", "-c", script, **env)
    assert attached(server, live, key) == {"said.txt": b"[hidden]\n", "report.txt": b"All is well"}, printed
    assert "It holds a secret" in printed


def test_the_commands_attach_list_fetch_and_remove(shell, live, tmp_path):
    key, file, saved = live.person.add(), tmp_path / "a shot & more.png", tmp_path / "saved"
    file.write_bytes(PNG)
    assert "taskId" in shell(live.person, "attach", str(file), code=2).stderr
    id = shell.json(live.person, "attach", str(file), "--task", key)["attachmentId"]
    assert shell(live.person, "attach", key, str(file)).stdout == f"Attached {file.name} to {key} as {id}.\n"
    assert shell(live.agent, "attachments", key).stdout.split("\t")[:4] == [id, key, file.name, str(len(PNG))]
    assert f"{id}: {file.name}, by owner" in shell(live.agent, "claim", key).stdout
    shell(live.agent, "fetch", id, "-o", str(saved))
    assert shell(live.agent, "fetch", id).stdout_bytes == saved.read_bytes() == PNG
    shell(live.agent, "detach", id, code=4)
    shell(live.person, "detach", id)
    shell(live.agent, "fetch", id, code=5)
