import openstep_plist

FIRST = """/* The app's texts */

/* On the first page */
"title" = "Open the file";

// A verb
"menu.save" = "Save caf\\U00e9 \\"now\\"; please"; // or "Keep"
count = "%d";
"""
SECOND = FIRST.replace("count =", '/* Added later */\n"new" = "Brand new text";\ncount =')
BROKEN, BROKEN_LINE = '"a" = "b";\n"c" = "d"\n"e" = "f";\n', 2
DEEP = None


def texts(content):
    return list(openstep_plist.loads(content.decode()).values())
