# The ways to get OpenLineage events besides POST /api/v1/lineage, which needs no configuration.
# Keep the ones that you use. An event that comes by two of them is stored once.

sources:
  - name: spark-events
    folder:
      path: /data/openlineage
      pattern: "*.json"

  - name: lineage-topic
    kafka:
      brokers: [kafka-1.internal:9093, kafka-2.internal:9093]
      topic: openlineage.events
      tls: true
      sasl: scram-sha-512
      user: downwind
      password: {env: KAFKA_PASSWORD}

  # The first pull brings all of its history.
  - name: marquez
    marquez:
      url: http://marquez.internal:5000
