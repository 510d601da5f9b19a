// The flow on pg or mysql2.
const { postgres, openPool, run, read, update, serve } = require('./program');

const pool = openPool();

serve({
  async create(id, body) {
    await run(pool, 'INSERT INTO notes VALUES (?, ?)', id, body);
  },
  read: (id) => read(pool, id),
  async append(id, text) {
    const connection = await (postgres ? pool.connect() : pool.getConnection());
    await connection.query('BEGIN');
    const before = await read(connection, id);
    await update(connection, id, before[0] + text);
    const after = await read(connection, id);
    await connection.query('COMMIT');
    connection.release();
    return [...before, ...after];
  },
});
