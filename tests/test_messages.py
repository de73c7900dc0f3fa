from common.commit import commit
from common.studio import Studio
from rules import messaging


def test_another_tool_can_send_a_message_and_read_the_mail(studio):
    opened = Studio(studio.root)
    ada, builder = map(opened.actors.party, ("ada", "builder"))
    asked = commit(opened, [], messaging.message(ada, builder, "Ready?", reply_required=True))
    assert messaging.unread(opened, builder).messages[0]["body"] == "Ready?"
    commit(opened, [], messaging.acknowledgement(builder, [asked["id"]]))
    assert messaging.unread(opened, builder).total == 0
    assert messaging.owes(opened, builder).total == messaging.is_owed(opened, ada).total == 1
    commit(opened, [], messaging.message(builder, ada, "Yes", reply_to=asked))
    assert messaging.owes(opened, builder).total == messaging.is_owed(opened, ada).total == 0
