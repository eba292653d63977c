// Who is at the page.

export const personName = () => localStorage.getItem("name") ?? "";
