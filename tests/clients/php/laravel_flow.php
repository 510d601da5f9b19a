<?php
require __DIR__ . '/program.php';
require 'Illuminate/Database/autoload.php';

use Illuminate\Database\Capsule\Manager as DB;

// The settings of a new Laravel application's config/database.php.
$defaults = [
    'pgsql' => ['charset' => 'utf8', 'schema' => 'public', 'sslmode' => 'prefer'],
    'mysql' => ['charset' => 'utf8mb4', 'collation' => 'utf8mb4_unicode_ci', 'strict' => true],
];
$manager = new DB();
$manager->addConnection($defaults[DRIVER] + [
    'driver' => DRIVER,
    'host' => '127.0.0.1',
    'port' => getenv('DB_PORT'),
    'database' => getenv('DB_NAME'),
    'username' => getenv('DB_USER'),
    'password' => getenv('DB_PASSWORD'),
]);
$manager->setAsGlobal();

serve(new class {
    public function create(int $id, string $body): void
    {
        DB::table('notes')->insert(['id' => $id, 'body' => $body]);
    }

    public function read(int $id): array
    {
        $note = DB::table('notes')->selectRaw(COLUMNS)->find($id);
        return [$note->body, $note->port];
    }

    public function append(int $id, string $text): array
    {
        return DB::transaction(function () use ($id, $text) {
            $before = $this->read($id);
            DB::table('notes')->where('id', $id)->update(['body' => $before[0] . $text]);
            return [...$before, ...$this->read($id)];
        });
    }
});
