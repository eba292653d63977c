import html5lib

FIRST = """\
<!DOCTYPE html>
<html xmlns="http://www.w3.org/1999/xhtml">
  <head>
    <meta charset="utf-8"/>
    <title>A small   page</title>
    <meta name="description" content="What it's for"/>
    <style>p > b { color: red }</style>
  </head>
  <body>
    <!-- Not shown -->
    <h1>Caf&#233; &amp; tea</h1>
    <p>Open the file</p>
    <ul>
      <li>Press <b>Save</b>, or read
        <a href="help.html" title='The "help"'>the guide</a>.</li>
      <li><img src="a.png" alt="A cat"/> Run <code>make all</code> first</li>
    </ul>
    <table><tr><th>Name</th><td>Its size</td></tr></table>
  </body>
</html>
"""
SECOND = FIRST.replace("    <ul>", "    <h2>Brand new text</h2>\n    <ul>")
BROKEN = BROKEN_LINE = None  # a browser reads anything
DEEP = "<div>" * 200


def texts(content):
    found = []
    for element in html5lib.parse(content.decode()).iter():
        found += [element.text, element.tail, *element.attrib.values()]
    return [text for text in found if text and text.strip()]
