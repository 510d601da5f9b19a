import program
from django.db import transaction
from django_project import Note, located


def create(key, body):
    Note.objects.create(id=key, body=body)


def read(key):
    note = located(key).get()
    return note.body, note.port


@transaction.atomic
def append(key, text):
    note = located(key).get()
    before = note.body, note.port
    note.body += text
    note.save()
    return before + read(key)


def stream(key):
    [row] = located(key).values_list("body", "port").iterator()
    return row


program.serve(globals())
