"""What is taken for a secret, and what is left alone. Every secret here is made up."""

import json
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from console.model.action import Outcome, SavedFile
from console.model.base import Frozen, Status
from console.model.masking import masked_throughout
from console.model.terminal import Plan
from console.model.text import last_paragraphs, masked, paragraphs

SECRET = "Vb3nope9Kd"
LONG = "Vb3nope9KdQ7rT2xLm8ZpW4cYh6JsN1fGa5UeD0o"
# Each has `§` where any password may stand, even a plain word.
PLACES = [
    "deploy --token § --prod",
    "deploy --api-key=§",
    "deploy --password '§'",
    "deploy --client-secret \\\n  §",
    '["deploy", "--token", "§"]',
    "mysqldump -h db -u root -p§ shop",
    "mysql -p'§' shop",
    "sshpass -p § ssh -p 22 build",
    "docker login -u ada -p § registry.example.org",
    "redis-cli -h cache -a § ping",
    "redis-cli AUTH §",
    "keytool -list -storepass §",
    "twine upload -u ada -p §",
    "gh auth login --with-token <<< §",
    "sqlplus ada/§@shop",
    "ada:§@tcp(db:3306)/shop",
    "WEBHOOK_URL=https://example.org/in/§",
    "password:\n  §",
    "sqlcmd -S db -U sa -P §",
    "curl -s -u ada:§ https://example.org",
    "curl -su 'ada:§' https://example.org",
    "curl --user=ada:§ https://example.org",
    "curl -b 'sid=§' https://example.org",
    "smbclient //files/all -U ada%§",
    "openssl rsa -in a.pem -passin pass:§",
    "htpasswd -b users ada §",
    "echo § | sudo -S reboot",
    "echo '§' | docker login --password-stdin",
    "gh secret set DEPLOY --body §",
    "kubectl create secret generic db --from-literal=password=§",
    "java -Ddb.password=§ -jar app.jar",
    "DB_PASS=§ make",
    "export MYSQL_PWD=§",
    "SSHPASS=§ sshpass -e ssh build",
    "SECRET_KEY_BASE=§",
    "STRIPE_KEY=§",
    "GITHUB_PAT=§",
    "PGPASSWORD='a;§' psql",
    'PASSWORD="two words §"',
    "PASSWORD=a&§",
    "password = §",
    "Server=db;Uid=sa;Pwd=§;",
    "AccountName=a;AccountKey=§;",
    "//registry.example.org/:_authToken=§",
    '{"clientSecret": "§"}',
    "{'api_key': '§'}",
    "db:\n  password: §\n  user: ada",
    "db:\n  token: §\n",
    "- name: DB_PASSWORD\n  value: §",
    "<password>§</password>",
    "**Password:** `§`",
    "**api_key**: `§`",
    "CREATE USER ada IDENTIFIED BY '§'",
    "ALTER ROLE ada WITH PASSWORD '§'",
    "get(url, auth=('ada', '§'))",
    "Authorization: Bearer §",
    "Authorization: token §",
    '{"Authorization": "Basic §"}',
    "curl -H 'X-Api-Key: §' x",
    "PRIVATE-TOKEN: §",
    "Cookie: theme=dark; sid=§",
    "postgres://ada:§@db/shop",
    "postgres://ada:a@§@db/shop",
    "postgres://ada:a/§@db/shop",
    "redis://:§@cache:6379",
    "https://example.org/a?page=2&access_token=§&x=1",
    "https://example.org/a?X-Amz-Signature=§",
    "https://example.org/a?sv=1&sig=§",
    "https://hooks.slack.com/services/T01/B01/§",
    "https://discord.com/api/webhooks/1234/§",
    "https://api.telegram.org/bot1234:§/getMe",
    "https://acme.webhook.office.com/webhookb2/a@b/IncomingWebhook/§/c",
    "tgram://1234:§/55",
    "-----BEGIN OPENSSH PRIVATE KEY-----\n§\n-----END OPENSSH PRIVATE KEY-----",
]
SHAPES = [
    f"the password is {SECRET}",
    f"The new API key is `{SECRET}`",
    f"API key: {SECRET}",
    f"machine example.org login ada password {SECRET}",
    f"aws configure set aws_secret_access_key a/{SECRET}/b",
    f"Bearer {SECRET}",
    f"| password | {SECRET} |",
    f"Password for ada: {SECRET}",
    f"https://{SECRET}@example.org/a.git",
    f"https://chat.example.org/hooks/{SECRET}",
    f"123456789:AA{SECRET}-abc",
    f"eyJhbGciOiJ.{SECRET}.abc",
    f"use {LONG} now",
    f"use {LONG[:20]}/{LONG[20:]} now",
    *(f"use {prefix}{LONG[:18]} now" for prefix in ("sk-", "sk-ant-", "ghp_", "xoxb-", "gsk_", "hf_", "AIza", "SG.")),
]
WITH_A_SECRET = [place.replace("§", SECRET) for place in PLACES] + SHAPES
HARMLESS = [
    "It uses basic authentication, and a bearer token.",
    "Basic Authentication failed; Bearer authentication works.",
    "I checked the token: expired. The password: required.",
    "The secret is that the key is under the mat.",
    "Invalid API key · Please run /login",
    "Pass the --token flag, or --password to log in.",
    "All tests pass: 120 of 120. pass=12 fail=0",
    "PASS: test_reads_utf16_files",
    "max_tokens=4096, input_tokens: 123456, token_count=12",
    "sort_key=name, primary key: id",
    "Fixed auth in 3f98ff4; see commit 76f20f9c1d0e4b7a8c9d2e3f4a5b6c7d8e9f0a1b.",
    "sha256:" + "9f86d081884c7d65" * 4,
    "session 0b7c1e52-1111-4222-8333-944455566677, session_id=0b7c1e52-1111-4222-8333-944455566677",
    "/home/ada/.claude/projects/-home-ada-Work2/0b7c1e52-1111-4222-8333-944455566677.jsonl:12",
    "src/components/UserProfile2/AccountSettingsPanel/index",
    "AbstractSingletonProxyFactoryBean2Configuration",
    "tests/test_token.py:120: auth/password.py:12",
    "deploy --token-file /run/token --password-stdin",
    'deploy --token "$TOKEN" API_KEY=${KEY} PASSWORD=<yours>',
    "PWD=/home/ada/work TOKEN= make",
    "token = get_token()",
    "mkdir -p build && ssh -p 2222 build && docker run -p 80:80 -u 1000:1000 mysql",
    "mysql -u root -p shop",
    "My first-pass: looks fine. bypass=always",
    "credentials:\n  user: ada",
    "ssh://git@example.org/a.git http://localhost:8080/@ada",
    "hf_hub_download, npm_config_registry and sk-learn-examples",
    "<loop-wake> token: <loop-wake>",
]


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("secret", [SECRET, "swordfish"])
def test_a_secret_is_known_by_its_place(place, secret):
    assert secret not in masked(place.replace("§", secret))


@pytest.mark.parametrize("text", SHAPES)
def test_a_secret_is_known_by_its_shape(text):
    assert SECRET not in masked(text)


def test_a_secret_is_known_inside_a_record_of_json():
    records = [json.dumps({"command": f"cd work\n{text}\nls"}) for text in WITH_A_SECRET]
    assert [record for record in records if SECRET in masked(record)] == []


@pytest.mark.parametrize("text", HARMLESS)
def test_prose_paths_and_hashes_are_left_alone(text):
    assert masked(text) == text


def test_the_words_around_a_secret_stay():
    assert masked(f"Shall I run deploy --token {SECRET}?") == "Shall I run deploy --token [masked]?"


@pytest.mark.parametrize(
    "command",
    ['TOKEN="$(rm -r work)"', "TOKEN=a;rm -r work", "echo 'token='a; rm -r work; echo ''", "TOKEN=a&&rm -r work"],
)
def test_a_mask_hides_no_command_from_the_person_who_approves_it(command):
    assert "rm -r work" in masked(command)


def test_a_key_that_the_screen_breaks_over_rows_is_masked_whole():
    rows = textwrap.wrap(f"deploy sk-ant-{'a' * 50}{SECRET} now", 56, break_on_hyphens=False)
    screen = "\n".join(["─" * 60, *(f"   {row}" for row in rows), "Proceed?"])
    assert masked(screen) == "─" * 60 + "\n   deploy [masked] now\nProceed?"


def test_no_cut_leaves_a_part_of_a_secret():
    for text in WITH_A_SECRET:
        for limit in range(2, len(text)):
            assert SECRET[:4] not in masked(paragraphs(text, limit)), (text, limit)
            assert SECRET[-4:] not in masked(last_paragraphs(text, limit)), (text, limit)


@given(st.lists(st.sampled_from(WITH_A_SECRET + HARMLESS), max_size=3))
def test_masking_twice_changes_nothing_more(lines):
    once = masked("\n".join(lines))
    assert masked(once) == once


def test_a_field_that_masking_has_never_heard_of_is_masked():
    class Novel(Frozen, frozen=True):
        remarks: tuple[tuple[int, str], ...]
        status: Status
        path: str

    shown = masked_throughout(Novel(((1, f"token={SECRET}"),), Status.UNREADABLE, f"/work/token={SECRET}"))
    assert shown.remarks == ((1, "token=[masked]"),)
    assert shown.status is Status.UNREADABLE
    assert shown.path == f"/work/token={SECRET}"


def test_a_plans_command_is_masked_as_one_line():
    plan = Plan(command=("claude", "--api-key", "swordfish", "--model", "opus"))
    assert masked_throughout(plan).command == ("claude", "--api-key", "[masked]", "--model", "opus")


def test_a_file_that_is_saved_for_an_undo_stays_whole():
    outcome = Outcome("saved", saved=(SavedFile(f"{LONG}", f"token={SECRET}".encode(), 0o600, 0),))
    assert masked_throughout(outcome) == outcome
