<?php
require __DIR__ . '/program.php';

serve(new class {
    private PDO $pdo;

    public function __construct()
    {
        $name = sprintf('%s:host=127.0.0.1;port=%d;dbname=%s', DRIVER, getenv('DB_PORT'), getenv('DB_NAME'));
        $this->pdo = new PDO($name, getenv('DB_USER'), getenv('DB_PASSWORD'));
    }

    public function create(int $id, string $body): void
    {
        $this->pdo->prepare('INSERT INTO notes VALUES (?, ?)')->execute([$id, $body]);
    }

    public function read(int $id): array
    {
        $statement = $this->pdo->prepare('SELECT ' . COLUMNS . ' FROM notes WHERE id = ?');
        $statement->execute([$id]);
        return $statement->fetch(PDO::FETCH_NUM);
    }

    public function append(int $id, string $text): array
    {
        $this->pdo->beginTransaction();
        $before = $this->read($id);
        $this->pdo->inTransaction() or throw new LogicException('the server reports no transaction');
        $this->pdo->prepare('UPDATE notes SET body = ? WHERE id = ?')->execute([$before[0] . $text, $id]);
        $after = $this->read($id);
        $this->pdo->commit();
        return [...$before, ...$after];
    }
});
