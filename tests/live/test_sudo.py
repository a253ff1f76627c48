"""A real client that belongs to another user, reached through real sudo."""

from tests.live.harness.replies import say


def test_another_users_loop_is_seen_and_revived(world):
    ada = world.claude(account=world.sudo_user(), first=[say("That is all.")])
    assert world.operator.run("ls", ada.home).returncode != 0
    ada.wait_for("dead", "no-rearm")
    revived = ada.command("revive", "--yes")
    assert revived.returncode == 0, revived.stderr
    ada.wait_for("sleeping")


def test_a_read_only_grant_sees_and_types_nothing(world):
    ada = world.claude(account=world.sudo_user(read_only=True), first=[say("That is all.")])
    ada.wait_for("dead", "no-rearm")
    assert ada.command("revive", "--yes").returncode == 1
    assert len(ada.api.prompts) == 1
    assert ada.draft() == ""
