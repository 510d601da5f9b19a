// What the Node.js programs share. harness/flows.py describes the commands.
const readline = require('node:readline');

const { env } = process;
const postgres = env.DIALECT === 'postgres';
const login = {
  host: '127.0.0.1',
  port: Number(env.DB_PORT),
  database: env.DB_NAME,
  user: env.DB_USER,
  password: env.DB_PASSWORD,
};

const openPool = () => (postgres ? new (require('pg').Pool)(login) : require('mysql2/promise').createPool(login));

// Runs SQL with bound parameters on a pool or a connection, and returns the rows.
async function run(db, sql, ...values) {
  if (!postgres) return (await db.execute(sql, values))[0];
  let count = 0;
  return (await db.query(sql.replaceAll('?', () => `$${++count}`), values)).rows;
}

async function read(db, id) {
  const [note] = await run(db, `SELECT body, ${env.SERVER_PORT_SQL} AS port FROM notes WHERE id = ?`, id);
  return [note.body, note.port];
}

const update = (db, id, body) => run(db, 'UPDATE notes SET body = ? WHERE id = ?', body, id);

async function serve(commands) {
  for await (const line of readline.createInterface(process.stdin)) {
    const [command, id, text] = line.split(' ');
    console.log(((await commands[command](Number(id), text)) ?? ['done']).join(' '));
  }
}

module.exports = { postgres, login, openPool, run, read, update, serve };
