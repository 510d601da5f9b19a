import program
from sqlalchemy import Column, Integer, String, create_engine, literal_column, select
from sqlalchemy.engine import URL
from sqlalchemy.orm import declarative_base, sessionmaker

driver = "postgresql" if program.POSTGRES else "mysql+pymysql"
options = {} if program.POSTGRES else {"isolation_level": "READ COMMITTED"}
url = URL.create(driver, program.USER, program.PASSWORD, program.HOST, program.PORT, program.NAME)
Session = sessionmaker(create_engine(url, pool_pre_ping=True, **options))


class Note(declarative_base()):
    __tablename__ = "notes"
    id = Column(Integer, primary_key=True, autoincrement=False)
    body = Column(String(200))


def located(session, what, key):
    return tuple(session.execute(select(what, literal_column(program.SERVER_PORT)).where(Note.id == key)).one())


def create(key, body):
    with Session.begin() as session:
        session.add(Note(id=key, body=body))


def read(key):
    with Session() as session:
        return located(session, Note.body, key)


def append(key, text):
    with Session.begin() as session:
        note, port = located(session, Note, key)
        before = note.body, port
        note.body += text
        return before + located(session, Note.body, key)


program.serve(globals())
