"""A module that drops every record unread. What Fluent Bit spends with it, no module can save."""

from pathlib import Path

I32 = b"\x7f"
FUNCTION, MEMORY = b"\x00", b"\x02"


def sized(content: bytes) -> bytes:
    """For up to 127 bytes."""
    return bytes([len(content)]) + content


def section(number: int, *items: bytes) -> bytes:
    return bytes([number]) + sized(bytes([len(items)]) + b"".join(items))


def returning(address: int) -> bytes:
    return sized(b"\x00\x41" + bytes([address]) + b"\x0b")


def write(path: Path) -> Path:
    """`malloc` always gives address 16, in 8 MB of memory. The filter answers with the empty string at address 8."""
    signatures = [(I32, I32), (I32, b""), (I32 * 6, I32)]
    functions = [
        sized(name) + FUNCTION + bytes([index]) for index, name in enumerate([b"malloc", b"free", b"auditfold"])
    ]
    sections = [
        section(1, *(b"\x60" + sized(takes) + sized(gives) for takes, gives in signatures)),
        section(3, b"\x00", b"\x01", b"\x02"),
        section(5, b"\x00\x7f"),
        section(7, *functions, sized(b"memory") + MEMORY + b"\x00"),
        section(10, returning(16), sized(b"\x00\x0b"), returning(8)),
    ]
    path.write_bytes(b"\x00asm\x01\x00\x00\x00" + b"".join(sections))
    return path
