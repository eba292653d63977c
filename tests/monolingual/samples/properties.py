import javaproperties

FIRST = """# The app's texts

# On the first page
title = Open the file
menu\\ save:Save caf\\u00e9 \\
    and go
count=12
! NOI18N
class Some Name
"""
SECOND = FIRST.replace("count=", "# Added later\nnew = Brand new text\ncount=")
BROKEN, BROKEN_LINE = "a=b\nc=\\u00zz\n", 2
DEEP = None


def texts(content):
    return list(javaproperties.loads(content).values())
