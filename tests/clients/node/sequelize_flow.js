const { Sequelize, DataTypes, literal } = require('sequelize');
const { postgres, login, serve } = require('./program');

const sequelize = new Sequelize({
  ...login,
  username: login.user,
  logging: false,
  ...(postgres ? { dialect: 'postgres' } : { dialect: 'mysql', isolationLevel: 'READ COMMITTED' }),
});
const Note = sequelize.define('note', { body: DataTypes.STRING }, { timestamps: false });
const attributes = { include: [[literal(process.env.SERVER_PORT_SQL), 'port']] };

const find = (id, transaction) => Note.findByPk(id, { attributes, transaction });
const located = (note) => [note.body, note.get('port')];

serve({
  async create(id, body) {
    await Note.create({ id, body });
  },
  read: async (id) => located(await find(id)),
  append: (id, text) =>
    sequelize.transaction(async (transaction) => {
      const note = await find(id, transaction);
      const before = located(note);
      await note.update({ body: note.body + text }, { transaction });
      return [...before, ...located(await find(id, transaction))];
    }),
  report: (id) =>
    sequelize.transaction({ readOnly: true }, async (transaction) => located(await find(id, transaction))),
});
