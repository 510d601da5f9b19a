// The flow on database/sql. harness/flows.py describes the commands.
package main

import (
	"bufio"
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"strings"

	_ "github.com/go-sql-driver/mysql"
)

type reader interface {
	QueryRow(query string, arguments ...any) *sql.Row
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func read(from reader, id string) (body, port string) {
	check(from.QueryRow("SELECT body, @@port FROM notes WHERE id = ?", id).Scan(&body, &port))
	return
}

func main() {
	pool := must(sql.Open("mysql", os.ExpandEnv("${DB_USER}:${DB_PASSWORD}@tcp(127.0.0.1:${DB_PORT})/${DB_NAME}")))
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		words := strings.Fields(in.Text())
		switch id := words[1]; words[0] {
		case "create":
			must(pool.Exec("INSERT INTO notes VALUES (?, ?)", id, words[2]))
			fmt.Println("done")
		case "read":
			fmt.Println(read(pool, id))
		case "append":
			transaction := must(pool.BeginTx(context.Background(), &sql.TxOptions{Isolation: sql.LevelReadCommitted}))
			body, port := read(transaction, id)
			must(transaction.Exec("UPDATE notes SET body = ? WHERE id = ?", body+words[2], id))
			newBody, newPort := read(transaction, id)
			check(transaction.Commit())
			fmt.Println(body, port, newBody, newPort)
		case "report":
			transaction := must(pool.BeginTx(context.Background(), &sql.TxOptions{ReadOnly: true}))
			body, port := read(transaction, id)
			check(transaction.Commit())
			fmt.Println(body, port)
		}
	}
}
