package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/jackc/pgx/v5/pgxpool"
)

// postgresSessions is enough for commits to share a sync, and few enough not to
// crowd the processors.
const postgresSessions = 32

// Each session has its own shard of the counts of the world and the regions, so
// that no placement waits for the commit of another.
const postgresSchema = `
CREATE TABLE cities (key text PRIMARY KEY, owner text NOT NULL, name text NOT NULL, data jsonb);
CREATE INDEX ON cities (owner);
CREATE TABLE events (seq bigserial PRIMARY KEY, time timestamptz DEFAULT now(), key text, owner text, name text, data jsonb);
CREATE TABLE counts (map text, shard int, cities int NOT NULL, PRIMARY KEY (map, shard)) WITH (fillfactor = 50);

CREATE FUNCTION place(city text, country text, region text, player text, title text, content jsonb) RETURNS bigint AS $$
DECLARE number bigint;
BEGIN
	INSERT INTO cities VALUES (city, player, title, content) ON CONFLICT DO NOTHING;
	IF NOT FOUND THEN RETURN 0; END IF;
	INSERT INTO counts VALUES (country, 0, 1), (region, pg_backend_pid(), 1), ('Map', pg_backend_pid(), 1)
		ON CONFLICT (map, shard) DO UPDATE SET cities = counts.cities + 1;
	INSERT INTO events (key, owner, name, data) VALUES (city, player, title, content) RETURNING seq INTO number;
	RETURN number;
END $$ LANGUAGE plpgsql`

type postgresStore struct{ pool *pgxpool.Pool }

func (l *lab) openPostgres(ctx context.Context, c *cleanup) (store, error) {
	dir, err := l.scratch("postgres", c)
	if err != nil {
		return nil, err
	}
	account, err := unprivileged(dir)
	if err != nil {
		return nil, err
	}
	inDir := func(program string, args ...string) *exec.Cmd {
		prepared := command(program, args...)
		prepared.Dir, prepared.SysProcAttr.Credential = dir, account
		return prepared
	}
	// Any user of the machine can reach loopback, so the server asks for a password.
	password := rand.Text()
	if err := os.WriteFile(filepath.Join(dir, "password"), []byte(password), 0o644); err != nil {
		return nil, err
	}
	initdb := inDir(filepath.Join(filepath.Dir(l.programs["postgres"]), "initdb"),
		"--pgdata=data", "--username=compare", "--auth=scram-sha-256", "--pwfile=password", "--encoding=UTF8", "--locale=C", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, output)
	}
	addresses, err := freeAddresses(1)
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(addresses[0])
	server, err := l.spawn("postgres", inDir(l.programs["postgres"], "-D", "data", "-h", host, "-p", port, "--unix_socket_directories=",
		"--fsync=on", "--synchronous_commit=on", "--shared_buffers=512MB", "--max_wal_size=8GB"))
	if err != nil {
		return nil, err
	}
	c.add(func() { server.end(syscall.SIGQUIT) }) // Unlike a kill, this also ends its children.
	pool, err := pgxpool.New(ctx, fmt.Sprintf("postgres://compare:%s@%s/postgres?sslmode=disable&pool_max_conns=%d", password, addresses[0], postgresSessions))
	if err != nil {
		return nil, err
	}
	c.add(pool.Close)
	if err := server.await(ctx, pool.Ping); err != nil {
		return nil, err
	}
	_, err = pool.Exec(ctx, postgresSchema)
	return postgresStore{pool}, err
}

// unprivileged returns the account to run PostgreSQL under, which will not run
// as root, and gives it the directory. It is nil for anyone else.
func unprivileged(dir string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	// Both are numbers on Linux.
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, os.Chown(dir, uid, gid)
}

func (s postgresStore) place(ctx context.Context, p placement) (seq int64, err error) {
	err = s.pool.QueryRow(ctx, "SELECT place($1, $2, $3, $4, $5, $6)", p.key, p.country, p.region, p.owner, p.name, p.data).Scan(&seq)
	if err == nil && seq == 0 {
		err = errSpotTaken
	}
	return seq, err
}

func (s postgresStore) cities(ctx context.Context) (total int, err error) {
	err = s.pool.QueryRow(ctx, "SELECT coalesce(sum(cities), 0) FROM counts WHERE map = 'Map'").Scan(&total)
	return total, err
}
