"""Writing WARC records for tests."""


def record(body, kind="conversion", media="text/plain", number=0, length=None):
    body = body.encode() if isinstance(body, str) else body
    header = (
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Record-ID: <urn:{number}>\r\n"
        f"WARC-Target-URI: http://example.org/{number}\r\nContent-Type: {media}\r\n"
        f"Content-Length: {len(body) if length is None else length}\r\n\r\n"
    )
    return header.encode() + body + b"\r\n\r\n"


def response(body, *headers, status="200 OK", number=0):
    head = "\r\n".join([f"HTTP/1.1 {status}", *headers, "", ""]).encode()
    return record(head + body, "response", "application/http; msgtype=response", number)


def page(number, text, status="200 OK"):
    html = f"<html><title>Page {number}</title><body><main><p>{text}</p></main></body></html>"
    return response(html.encode(), "Content-Type: text/html", status=status, number=number)
