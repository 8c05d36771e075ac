from pathlib import Path

from tools.reference import pages

docs = Path(__file__).parents[2] / "docs/3-reference"
written = pages()
(docs / "fields").mkdir(exist_ok=True)
for old in (docs / "fields").glob("*.md"):
    old.unlink()
for name, text in written.items():
    (docs / name).write_text(text, encoding="utf-8")
