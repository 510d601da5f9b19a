import asyncio

import asyncpg
import program

SELECT = f"SELECT body, {program.SERVER_PORT} FROM notes WHERE id = $1"


async def connect():
    return await asyncpg.create_pool(
        host=program.HOST, port=program.PORT, user=program.USER, password=program.PASSWORD, database=program.NAME
    )


async def create(key, body):
    await pool.execute("INSERT INTO notes VALUES ($1, $2)", key, body)


async def read(key):
    return await pool.fetchrow(SELECT, key)


async def append(key, text):
    async with pool.acquire() as connection, connection.transaction():
        before = await connection.fetchrow(SELECT, key)
        await connection.execute("UPDATE notes SET body = $1 WHERE id = $2", before["body"] + text, key)
        return *before, *await connection.fetchrow(SELECT, key)


async def report(key):
    async with pool.acquire() as connection, connection.transaction(isolation="repeatable_read", readonly=True):
        [row] = [row async for row in connection.cursor(SELECT, key, prefetch=1)]
        return row


def blocking(command):
    return lambda *arguments: loop.run_until_complete(command(*arguments))


loop = asyncio.new_event_loop()
pool = loop.run_until_complete(connect())
program.serve({command.__name__: blocking(command) for command in (create, read, append, report)})
