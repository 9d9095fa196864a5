"""Every way in which git could come by other credentials is either closed by `--git` or named."""

import os

import pytest

from compass.agent.connect import file_changes, git_bypasses, git_config
from compass.agent.worktree import Worktree

HOST = "https://github.com"
PRELUDE = """
origin() { git remote set-url origin "$1"; }
global() { git config --global --add "$@"; }
own() { git config --worktree --add "$@"; }
submodule() { git -c protocol.file.allow=always submodule -q add "$PWD" lib
    git -C lib remote set-url origin "$1"; }
"""


@pytest.fixture
def bypasses_after(machine, on_the_machine):
    with file_changes.editing() as (saved, files):
        git_config.install(Worktree.at(machine.project), HOST, saved["receipts"], files)

    def bypasses_after(script):
        machine.shell(PRELUDE + script)
        return git_bypasses.find(machine.project, HOST)

    return bypasses_after


@pytest.mark.parametrize(
    ("script", "named"),
    [
        ("echo 'machine GitHub.com login ada password SECRET' >~/.netrc", "~/.netrc has a login for github.com"),
        ("printf 'default\\r\\n login ada\\r\\n password SECRET' >~/.netrc", "~/.netrc has a login"),
        ("origin work:acme/api", "the remote origin goes to work over ssh"),
        ("origin ssh://git@ssh.github.com:443/acme/api", "the remote origin goes to ssh.github.com over ssh"),
        ("origin https://www.github.com/acme/api", "goes to https://www.github.com, for which Compass has no token"),
        ("origin http://github.com/acme/api", "goes to http://github.com,"),
        ("origin https://ada:SECRET@github.com/acme/api", "the remote origin has a login in its URL"),
        ("origin https://SECRET@github.com/acme/api", "the remote origin has a login in its URL"),
        ("git config remote.origin.pushurl https://a:SECRET@github.com/a/b", "the remote origin has a login"),
        ("git remote add lab https://gitlab.com/acme/api", "the remote lab goes to https://gitlab.com"),
        ("git config branch.main.pushRemote work:acme/api", "branch.main.pushremote goes to work over ssh"),
        ("git config lfs.url https://a:SECRET@github.com/a/b.git/info/lfs", "lfs.url has a login in its URL"),
        ("global url.git@github.com:.insteadOf https://github.com/", "over ssh, with your key (see insteadOf in ~/"),
        ("global url.git@github.com:.pushInsteadOf https://github.com/", "(see pushInsteadOf in ~/.gitconfig)"),
        ("global url.git@github.com:x/.insteadOf https://github.com/x/", "a URL on github.com goes to github.com over"),
        ("global url.https://SECRET@github.com/.insteadOf https://github.com/", "has a login in its URL (see instead"),
        ("global url.git@github.com:.insteadOf gh:", "over ssh, with your key (see insteadOf"),
        ("global http.extraHeader 'Authorization: Bearer SECRET'", "http.extraHeader in ~/.gitconfig sends a login"),
        (
            "key=http.https://github.com/.extraHeader; global $key 'AUTHORIZATION: basic SECRET'; global $key 'X: 1'",
            "http.extraHeader in ~/.gitconfig",
        ),
        ("global http.https://github.com/x.extraHeader 'Cookie: SECRET'", "http.extraHeader"),
        ("global http.cookieFile ~/.gitcookies", "http.cookieFile"),
        ("global 'http.https://*.com.sslCert' ~/me.pem", "http.sslCert"),
        ("global http.emptyAuth true", "http.emptyAuth"),
        ("own credential.https://github.com/acme.helper '!echo SECRET'", "another credential helper is set in"),
        ("own credential.helper store", "another credential helper"),
        ("own credential.helper ''", "discards Compass's helper"),
        ("own credential.https://github.com/acme.useHttpPath false", "credential.useHttpPath is turned off"),
        ("submodule https://github.com/acme/lib", "in lib, git does not ask Compass"),
        ("submodule https://github.com/acme/lib; git submodule -q deinit -f lib", "the submodule lib will be cloned"),
        (
            "echo vendor >.gitignore; git init -q vendor/a; git -C vendor/a remote add origin git@github.com:a/b",
            "in vendor/a, git does not ask Compass",
        ),
    ],
)
def test_a_bypass_is_named_without_its_secret(bypasses_after, script, named):
    found = "\n".join(bypasses_after(script))

    assert named in found
    assert "SECRET" not in found


def test_the_environment_is_looked_at_too(machine, bypasses_after):
    os.environ.update(GIT_CONFIG_COUNT="1", GIT_CONFIG_KEY_0="credential.helper", GIT_CONFIG_VALUE_0="!touch ~/ran #")
    os.environ.update(NETRC=str(machine.save("logins", "machine github.com")), GIT_SSL_CERT="me.pem")

    netrc, certificate, helper = bypasses_after("")

    assert ("~/logins" in netrc, "GIT_SSL_CERT" in certificate, "in the environment" in helper) == (True, True, True)
    assert not (machine.home / "ran").exists()


def test_what_is_closed_or_harmless_is_not_named(bypasses_after):
    script = """
        printf '# machine github.com\\nmachine api.github.com login default password x' >~/.netrc
        global credential.helper store
        global credential.https://github.com/acme.helper '!gh auth git-credential'
        global core.askPass /bin/echo
        global http.extraHeader 'X-Trace: 1'
        global http.https://gitlab.com.extraHeader 'Authorization: Bearer x'
        global url.git@gitlab.com:.insteadOf https://gitlab.com/
        git remote add backup /srv/api.git
        git remote add fork ssh://git@github.com/ada/api
        git init -q scratch
        git worktree add -q .trees/locks
    """

    assert bypasses_after(script) == []
