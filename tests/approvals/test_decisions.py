"""A prompt's way through the server: opened by a hook, decided once by the owner, and erased."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.utils import timezone

from compass.agent import prompts
from compass.approvals import services
from compass.approvals.models import Approval
from compass.harness.tasks import close_silent_conversations
from tests.approvals.hooks import Hook, command, questions
from tests.factories import AgentFactory
from tests.support.clients import eventually
from tests.support.pruning import prune
from tests.support.tasks import run
from tests.support.threads import at_once

ALLOW = {"decision": "allow"}
PICK = [{"options": [1]}, {"options": [1, 0], "text": "And types."}]


def test_the_owner_sees_the_exact_command_and_the_hook_gets_the_decision_once(prompted, decider, api, user):
    content = prompts.command("  rm -r \x1b[8mbuild\u202e\n", {"timeout": 5})
    hook = prompted(content).open()  # Sent twice, as after a lost reply.

    [item] = decider.items()
    assert (item["title"], item["actions"][0], "dismiss" in item["actions"]) == ("Run a command", "decide", False)
    shown = decider.next_prompt()
    assert shown["text"] == "  rm -r ⟨U+001B⟩[8mbuild⟨U+202E⟩\n"
    assert shown["details"] == [{"name": "timeout", "value": "5"}]
    assert hook.wait()["state"] == "open"

    decided = decider.decide(shown, "allow", digest=shown["digest"])
    assert (decided["state"], decided["decided_by"], decided["used"]) == ("allowed", user.handle, False)
    assert decider.items() == []
    assert hook.wait() == {"state": "allowed", "digest": prompts.digest(content), "message": "", "answers": []}
    hook.close(used=True)
    assert (hook.open().wait()["state"], decider.look(shown)["used"]) == ("closed", True)
    assert prompted(content).wait()["state"] == "open"  # The same command is asked about afresh.


def test_what_a_prompt_asks_cannot_be_changed_after_it_was_shown(prompted, decider, api, user):
    hook = prompted(command("ls"))
    hook.opening["content"] = command("rm -r /")
    hook.open()

    assert decider.next_prompt()["text"] == "ls"
    other = ALLOW | {"digest": prompts.digest(command("ls -l"))}
    assert api(user).refused("POST", f"{hook.route}/decide", other)["code"] == "conflict"
    assert hook.wait()["state"] == "open"


def test_of_two_decisions_at_once_one_counts_and_wakes_the_hook(prompted, api, user):
    hook = prompted()
    route, opened = f"{hook.route}/decide", hook.approval.heard_at
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(hook.wait, 25)
        eventually(lambda: hook.approval.heard_at > opened)
        sent = at_once(
            *[lambda each=each: api(user).send("POST", route, {"decision": each}) for each in ("allow", "deny")]
        )

        [won, lost] = sorted(sent, key=lambda response: response.status_code)
        assert (won.status_code, lost.status_code) == (200, 409)
        assert waiting.result()["state"] == won.json()["state"]


@pytest.mark.slow
def test_waiting_hooks_hold_no_thread_or_connection(prompted, user, database):
    hooks = [prompted(of=agent) for agent in AgentFactory.create_batch(2, owner=user) for _ in range(15)]
    opened = timezone.now()

    def in_transaction():
        busy = "SELECT count(*) FROM pg_stat_activity WHERE usename <> 'postgres' AND state <> 'idle'"
        return database.execute(busy).fetchone()[0]

    with ThreadPoolExecutor(len(hooks)) as pool:
        waits = [pool.submit(hook.wait, 25) for hook in hooks]
        # They are more than the server has threads, so they can all have begun only if none keeps one.
        eventually(lambda: Approval.objects.filter(heard_at__gt=opened).count() == len(hooks))
        eventually(lambda: in_transaction() == 0)
        for hook in hooks:
            hook.close()
        assert {wait.result()["state"] for wait in waits} == {"closed"}


def test_a_denial_carries_its_message_and_questions_their_answers(prompted, decider):
    denied = prompted()
    decider.decide_next("Deny", message=" Use\r\nmake. ")
    answered = prompted(questions())
    decider.decide_next("allow", answers=PICK)

    assert denied.wait()["message"] == "Use\nmake."
    assert answered.wait()["answers"] == [{"options": [1], "text": ""}, {"options": [0, 1], "text": "And types."}]


def test_a_decision_that_does_not_fit_is_refused_and_leaves_the_prompt_open(prompted, api, user):
    plain, asking, long = prompted(), prompted(questions()), prompted(command("x" * (prompts.MAX_LENGTH + 1)))
    for hook, body, field in [
        (plain, {}, "decision"),
        (plain, {"decision": "always"}, "decision"),
        (plain, ALLOW | {"message": "But take care."}, "message"),
        (plain, ALLOW | {"answers": PICK}, "answers"),
        (asking, ALLOW, "answers"),
        (asking, ALLOW | {"answers": [{}, {}]}, "answers"),
        (asking, ALLOW | {"answers": [{"options": [0, 1]}, {}]}, "answers[0].options"),
        (asking, {"decision": "deny", "answers": PICK}, "answers"),
        (long, ALLOW, None),
    ]:
        assert api(user).refused("POST", f"{hook.route}/decide", body).get("field") == field
        assert hook.wait()["state"] == "open"
    assert api(user).post(f"{long.route}/decide", {"decision": "deny"})["can_allow"] is False


def test_a_hook_is_held_to_the_limits(prompted, api, agent, monkeypatch):
    too_long = Hook(api(agent), {"kind": "command", "text": "x" * (prompts.MAX_LENGTH + 1)})
    assert api(agent).refused("POST", "prompts/open", too_long.opening)["field"] == "content.text"

    monkeypatch.setattr(services, "MAX_OPEN", 1)
    first, second = prompted(), Hook(api(agent), command("make"))
    assert api(agent).refused("POST", "prompts/open", second.opening)["code"] == "resource_exhausted"
    first.close()
    assert second.open().opened["state"] == "open"


def test_one_item_stands_for_a_prompt_until_its_terminal_takes_it_back(prompted, decider, conversation, api, user):
    conversation().send("PermissionRequest")
    hook = prompted()
    assert [item["approval_id"] for item in decider.items()] == [hook.approval.pk]

    hook.close()

    assert [item["title"] for item in decider.items()] == ["Waiting for permission in its terminal"]
    assert "no longer waiting" in api(user).refused("POST", f"{hook.route}/decide", ALLOW)["detail"]


def test_a_prompt_that_hides_its_dialog_waits_only_while_the_owner_is_away(prompted, decider, api, user):
    assert (prompted(dialog="hidden").opened["state"], Approval.objects.count()) == ("closed", 0)

    decider.set_away(True)
    hooks = [prompted(dialog=dialog) for dialog in ("hidden", "shown", "no_terminal")]
    assert (len(decider.items()), api(user).get("me/away")) == (3, {"away": True})
    decider.set_away(False)

    assert [hook.wait()["state"] for hook in hooks] == ["closed", "open", "open"]


def test_a_prompt_cannot_be_decided_while_its_hook_is_silent(prompted, decider, api, user, time_machine):
    time_machine.move_to(timezone.now())
    hook = prompted()
    time_machine.shift(timedelta(minutes=5))

    assert decider.items() == []
    assert api(user).refused("POST", f"{hook.route}/decide", ALLOW)["code"] == "conflict"
    assert (hook.wait()["state"], len(decider.items())) == ("open", 1)


def test_an_agent_stays_waiting_for_as_long_as_its_hook_does(prompted, conversation, api, user, tenant, time_machine):
    time_machine.move_to(timezone.now())
    conversation().send("PermissionRequest")
    hook = prompted()
    for _ in range(2):
        time_machine.shift(timedelta(minutes=50))
        hook.wait()
        run(close_silent_conversations, tenant.pk)

    assert api(user).get("boards/mira")["presence"] == "waiting"


@pytest.mark.parametrize("settled", [True, False])
def test_the_content_is_erased_a_day_after_and_the_record_stays(prompted, decider, tenant, time_machine, settled):
    time_machine.move_to(timezone.now())
    hook, shown = prompted(), decider.next_prompt()
    if settled:
        decider.decide(shown, "deny", message="Not today.")
    for hours, erased in [(23, False), (2, True)]:
        time_machine.shift(timedelta(hours=hours))
        prune(tenant)
        assert decider.look(shown)["erased"] is erased

    left = decider.look(shown)
    assert (left["text"], left["message"], left["digest"], hook.approval.outcome) == ("", "", "", "")
    assert (left["tool"], bool(left["decided_by"]), bool(left["settled_at"])) == ("Bash", settled, True)
    assert hook.wait()["state"] == "closed"


def test_under_another_secret_key_nothing_is_shown_allowed_or_given_out(prompted, decider, settings):
    decided = prompted()
    decider.decide_next("allow")
    prompted()
    settings.SECRET_KEY = "another"

    assert (decider.next_prompt()["can_allow"], decided.wait()["state"]) == (False, "closed")
