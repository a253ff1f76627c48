"""Asking one of the host's own programs, such as tmux or systemctl. No shell is ever involved."""

from console.host.files import reason
from console.model.base import Refusal
from console.model.text import safe_line


def output(
    *argv: str,
    timeout: float = 5,
    environment: dict[str, str] | None = None,
    stdin: bytes = b"",
    in_new_session: bool = False,
) -> str:
    import subprocess

    try:
        done = subprocess.run(
            argv, input=stdin, capture_output=True, timeout=timeout, env=environment, start_new_session=in_new_session
        )
    except subprocess.TimeoutExpired:
        raise Refusal(f"{argv[0]} gave no answer in {timeout:g} s") from None
    except (OSError, ValueError) as error:
        raise Refusal(f"{argv[0]} could not be run: {reason(error)}") from None
    if done.returncode:
        raise Refusal(
            f"{argv[0]} failed: {safe_line(done.stderr.decode(errors='replace')) or f'exit {done.returncode}'}"
        )
    return done.stdout.decode(errors="replace")
