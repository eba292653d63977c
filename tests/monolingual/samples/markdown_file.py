from markdown_it import MarkdownIt

FIRST = """---
title: A short guide
layout: page
---

# First steps

Open the file

Press **Save** and read [the manual](https://example.org/a_b "All of it"), which
is long, or run `make help`.

> A quoted line
>
> - One item
> - [ ] Another *item*

```sh
make install  # as root
```

| Name | Meaning |
|------|---------|
| `-v` | Says more |

![A small chart](chart.png)

[spare]: https://example.org
"""
SECOND = FIRST.replace("> A quoted", "Brand new text\n\n> A quoted")
BROKEN, BROKEN_LINE = "---\na: b\nc: d: e\n---\n", 3
DEEP = ">" * 100_000


def texts(content):
    tokens = MarkdownIt("commonmark").enable("table").parse(content.decode())
    return [
        "".join(child.content or " " * (child.type == "softbreak") for child in token.children)
        for token in tokens
        if token.children
    ]
