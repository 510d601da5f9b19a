"""Django with its default settings, and one model."""

import django
import program
from django.conf import settings
from django.db import models
from django.db.models.expressions import RawSQL

settings.configure(
    SECRET_KEY="test",
    USE_TZ=True,
    TIME_ZONE="UTC",
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends." + ("postgresql" if program.POSTGRES else "mysql"),
            "HOST": program.HOST,
            "PORT": program.PORT,
            "NAME": program.NAME,
            "USER": program.USER,
            "PASSWORD": program.PASSWORD,
        }
    },
)
django.setup()


class Note(models.Model):
    id = models.IntegerField(primary_key=True)
    body = models.CharField(max_length=200)

    class Meta:
        app_label = "shop"
        db_table = "notes"


def located(key):
    return Note.objects.filter(id=key).annotate(port=RawSQL(program.SERVER_PORT, []))
