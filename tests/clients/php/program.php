<?php
// What the PHP programs share. harness/flows.py describes the commands.

define('DRIVER', getenv('DIALECT') === 'postgres' ? 'pgsql' : 'mysql');
define('COLUMNS', 'body, ' . getenv('SERVER_PORT_SQL') . ' AS port');

function serve(object $commands): void
{
    while ($line = fgets(STDIN)) {
        $words = explode(' ', trim($line));
        $command = array_shift($words);
        echo implode(' ', $commands->$command(...$words) ?? ['done']), "\n";
    }
}
