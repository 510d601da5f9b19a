apiVersion: v2
name: tidemark
description: A shared endpoint for MySQL, MariaDB or PostgreSQL that sends reads to Replicas without making them stale
type: application
version: 0.1.0
appVersion: 0.1.0
