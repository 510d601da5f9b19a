"""A site behind the middleware that its argument names. harness/sessions.py describes the pages."""

import sys
from types import SimpleNamespace
from wsgiref.simple_server import make_server

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import path
from django_project import Note, located


def authenticate(get_response):
    def middleware(request):
        request.user = SimpleNamespace(pk=request.GET.get("user"), is_authenticated="user" in request.GET)
        return get_response(request)

    return middleware


def read(request):
    note = located(request.GET["id"]).get()
    return HttpResponse(f"{note.body} {note.port}")


def write(request):
    Note.objects.filter(id=request.GET["id"]).update(body=request.GET["body"])
    if "crash" in request.GET:
        raise RuntimeError("the page crashed")
    return HttpResponse("done")


urlpatterns = [path("read", read), path("write", write)]
settings.ROOT_URLCONF = __name__
settings.ALLOWED_HOSTS = ["127.0.0.1"]
settings.MIDDLEWARE = [f"{__name__}.authenticate", sys.argv[1]]
settings.DATABASES["default"]["CONN_MAX_AGE"] = None  # so that users take turns on one connection

server = make_server("127.0.0.1", 0, get_wsgi_application())
print(server.server_port, flush=True)
server.serve_forever()
