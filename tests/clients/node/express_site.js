// A site behind the snippet that its argument names. harness/sessions.py describes the pages.
const cookieParser = require('cookie-parser');
const express = require('express');
const { postgres, openPool, read, update } = require('./program');

const { tidemark, pg, mysql2 } = require(process.argv[2]);

const withDb = tidemark(openPool(), postgres ? pg : mysql2);
const app = express().use(cookieParser());

app.get('/read', withDb(async (db, req) => (await read(db, req.query.id)).join(' ')));
app.get('/write', withDb(async (db, req) => {
  await update(db, req.query.id, req.query.body);
  if (req.query.crash) throw new Error('the page crashed');
  return 'done';
}));

const server = app.listen(0, '127.0.0.1', () => console.log(String(server.address().port)));
