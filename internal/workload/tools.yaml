# How each tool shows itself. tool.go describes the fields.
# Order matters: of several ids in one statement the first here is taken, and so is the first client.

# Jobs

- name: dbt
  label: dbt
  clients: ['^dbt(\b|_)']
  markers:
    - {key: app, value: '^dbt$'}
    - {key: dbt_version}
    - {key: dbt_invocation_id}
    - {key: node_id, value: '^(model|snapshot|seed|test)\.'}
  ids:
    - {kind: test, value: '{node_id}', pattern: '^(?:unit_)?test[._]', upkeep: true}
    - {kind: source, value: '{node_id}', pattern: '^source[._]', upkeep: true}
    - {kind: snapshot, value: '{node_id}', pattern: '^snapshot[._]'}
    - {kind: seed, value: '{node_id}', pattern: '^seed[._]'}
    - {kind: model, value: '{node_id}', pattern: '^model[._]'}
    - {kind: node, value: '{node_id}', pattern: '^\S+$'}
  target: [target_name]

- name: airflow
  label: Airflow
  clients: [airflow, '^astronomer']
  markers: [{key: dag_id}, {key: airflow-dag}, {key: airflow_dag_id}, {key: airflow.dag_id}, {key: dag, syntax: json}, {key: dag, text: '\btask(_id)?='}]
  ids:
    - kind: task
      value: '{dag_id|airflow-dag|airflow_dag_id|airflow.dag_id|dag}.{task_id|airflow-task|airflow_task_id|airflow.task_id|task}'
      pattern: '^\S+$'
      within: &dag {kind: dag, value: '{dag_id|airflow-dag|airflow_dag_id|airflow.dag_id|dag}', pattern: '^\S+$'}
    - *dag

- {name: dagster, label: Dagster, clients: [dagster]}
- {name: prefect, label: Prefect, clients: [prefect]}

- name: bigquery-schedule
  label: BigQuery scheduled query
  markers: [{key: data_source_id, value: '^scheduled_query$'}]

# Business intelligence

- name: lookerstudio
  label: Looker Studio
  clients: ['looker[ _]?studio', 'data[ _]?studio$', googledatastudio]
  markers: [{key: requestor, value: '^looker_studio$'}, {key: looker_studio_report_id}]
  ids:
    - {kind: report, value: '{looker_studio_report_id}'}
    - {kind: data source, value: '{looker_studio_datasource_id}'}
  site: (looker|data)studio
  pages: [{kind: report, path: '/reporting/([\w-]+)'}]

- name: looker
  label: Looker
  clients: [looker]
  markers: [{text: '^(Looker )?Query Context'}, {key: looker-context-history_slug}, {key: looker-context-user_id}, {key: history_slug}]
  ids: [{kind: dashboard, value: '{dashboard_id}'}, {kind: look, value: '{look_id}'}]
  end_user: [user_id, looker-context-user_id]
  opaque: [history_slug, looker-context-history_slug, history_id, looker-context-history_id]
  site: looker
  pages:
    - {kind: dashboard, path: '/dashboards(?:-next)?/(\w+::\w+|\d+\b)'}
    - {kind: look, path: '/looks/(\d+)\b'}

- name: metabase
  label: Metabase
  clients: [metabase]
  markers: [{key: client, value: '^metabase$'}, {text: '^Metabase(::|$)|partner: "metabase"'}]
  ids:
    - {kind: dashboard, value: '{dashboardId}', pattern: '^\d+$'}
    - {kind: question, value: '{cardId|chart_id}', pattern: '^\d+$'}
  end_user: [userId, optional_user_id]
  opaque: [queryHash]
  exports_when: [{key: context, value: '-download$'}]
  site: metabase
  pages:
    - {kind: dashboard, path: '/dashboard/(\d+)[-/#]'}
    - {kind: question, path: '/(?:question|model|card)/(\d+)[-/#]'}

- name: tableau
  label: Tableau
  clients: [tableau, tabproto]
  markers: [{key: tableau-query-origins}, {key: workbook-luid}, {key: lqctx-root-activity-id}]
  ids:
    - kind: dashboard
      value: '{tableau-query-origins.dashboard-luid|dashboard-luid}'
      within: &workbook {kind: workbook, value: '{tableau-query-origins.workbook-luid|workbook-luid}'}
    - *workbook
    - {kind: data source, value: '{tableau-query-origins.datasource-luid|datasource-luid}'}
  end_user: [tableau-query-origins.user-luid, user-luid]
  exports_when: [{key: tableau-query-origins.query-category, value: extract}]
  site: tableau
  pages:
    - {kind: workbook, path: '/workbooks/([\w-]+)'}
    - {kind: dashboard, path: '/(?:views|dashboards)/([0-9a-f-]{36})'}
    - {kind: view, path: '/views/([^/#?]+/[^/#?]+)'}

- name: mode
  label: Mode
  clients: ['^mode( ?analytics)?$']
  markers: [{key: url, value: '^https://([\w-]+\.)?mode(analytics)?\.com/'}]
  ids: [{kind: report, value: '{url}', pattern: '/reports/(\w+)'}]
  end_user: [email, user]
  url: [url]
  stable_url: '^.*?/reports/\w+'
  site: '(^|\.)mode(analytics)?\.com/'
  pages: [{kind: report, path: '/reports/([0-9a-f]+)[/#]'}]

- name: sigma
  label: Sigma
  clients: [sigma]
  markers: [{text: '^Sigma\b', syntax: json}, {key: sourceUrl, value: 'sigmacomputing\.com/'}]
  # A workbook's slug is its title, which can change, and then its id.
  ids: [{kind: workbook, value: '{sourceUrl}', pattern: '/workbook/(?:[^/]*-)?(\w+)$'}]
  end_user: [email, user-id]
  url: [sourceUrl]
  stable_url: '^.*?/workbook/[^/]+'
  site: sigmacomputing
  pages: [{kind: workbook, path: '/workbook/(?:[^/#]*-)?(\w+)[/#]'}]

- name: hex
  label: Hex
  clients: ['^hex(\b|_|tech)']
  markers: [{text: '^Hex query metadata'}]
  ids: [{kind: project, value: '{project_id}'}]
  end_user: [user_email]
  title: [project_name]
  url: [project_url]
  stable_url: '^.*?/(hex|app)/[^/]+'
  site: 'hex\.tech'
  pages: [{kind: project, path: '/(?:hex|app)/([0-9a-f-]{36})'}]

- name: superset
  label: Superset
  clients: [superset, '^preset']
  markers: [{key: slice_id}, {key: app, value: superset}, {key: source, value: superset}]
  ids:
    - {kind: dashboard, value: '{dashboard_id}', pattern: '^\S+$'}
    - {kind: chart, value: '{slice_id|chart_id}', pattern: '^\d+$'}
  end_user: [username, user_id]
  site: 'superset|preset\.io'
  pages:
    - {kind: dashboard, path: '/superset/dashboard/([\w-]+)'}
    - {kind: chart, path: '/superset/slice/(\d+)'}

- name: redash
  label: Redash
  clients: [redash]
  markers: [{key: username, text: '\bQuery (ID|Hash):'}]
  ids: [{kind: query, value: '{query_id|id}', pattern: '^\d+$'}]
  end_user: [username]
  site: redash
  pages: [{kind: query, path: '^/queries/(\d+)\b'}]

# Spreadsheets come before Power BI, whose engine Excel shares.

- {name: excel, label: Excel, clients: ['(^|[^a-z]|microsoft|ms)excel([^a-z]|$)', '^microsoft office'], exports: true}
- {name: access, label: Microsoft Access, clients: [msacces], exports: true}
- {name: libreoffice, label: LibreOffice, clients: [libreoffice, soffice], exports: true}

- name: sheets
  label: Google Sheets
  clients: ['(google|connected)[ _-]?sheets', sheets_dataconnector, coefficient]
  markers: [{key: sheets_trigger}, {key: spreadsheet_id}]
  ids: [{kind: spreadsheet, value: '{spreadsheet_id}', pattern: '^[\w-]+$'}]
  exports: true
  site: 'docs\.google\.com'
  pages: [{kind: spreadsheet, path: '/spreadsheets/(?:u/\d+/)?d/([\w-]+)'}]

- name: powerbi
  label: Power BI
  clients: [mashup, 'power[ _]?bi', 'data gateway', microsoftonprem]
  markers: [{key: PowerQuery}]
  exports_when: [{key: HostContext, value: '-Import$'}, {text: '-Import\b'}]
  site: 'powerbi\.|fabric\.microsoft'
  pages:
    - {kind: report, path: '/reports/([0-9a-f-]{36})'}
    - {kind: dashboard, path: '/dashboards/([0-9a-f-]{36})'}

- name: databricks
  label: Databricks
  markers:
    - {key: query_source, value: '^databricks$'}
    - {key: legacy_dashboard_id}
    - {key: sql_query_id}
    - {key: genie_space_id}
    - {key: job_info.job_id}
  ids:
    - {kind: job, value: '{job_id|job_info.job_id}'}
    - {kind: pipeline, value: '{pipeline_id}'}
    - {kind: dashboard, value: '{dashboard_id|legacy_dashboard_id}'}
    - {kind: alert, value: '{alert_id}'}
    - {kind: notebook, value: '{notebook_id}'}
    - {kind: Genie space, value: '{genie_space_id}'}
    - {kind: query, value: '{sql_query_id}'}
  site: databricks
  pages:
    - {kind: dashboard, path: '/(?:dashboardsv3|sql/dashboards)/([0-9a-f]{32}|[0-9a-f-]{36})'}
    - {kind: notebook, path: '[/#]notebooks?/(\d+)\b'}
    - {kind: job, path: '[/#]jobs?/(\d+)\b'}

- {name: thoughtspot, label: ThoughtSpot, clients: [thoughtspot]}
- {name: grafana, label: Grafana, clients: [grafana]}
- {name: quicksight, label: QuickSight, clients: [quicksight]}
- {name: lightdash, label: Lightdash, clients: [lightdash]}
- {name: retool, label: Retool, clients: [retool]}
- {name: streamlit, label: Streamlit, clients: [streamlit]}

# Tools that copy data out

- {name: hightouch, label: Hightouch, clients: [hightouch], exports: true}
- {name: census, label: Census, clients: ['^(get)?census$'], exports: true}
- {name: alteryx, label: Alteryx, clients: [alteryx], exports: true}
- {name: qlik, label: Qlik, clients: [qlik], exports: true}
- {name: domo, label: Domo, clients: ['^domo\b'], exports: true}
- {name: pg_dump, label: pg_dump, clients: ['^pg_dump'], upkeep: true}

# Loaders. What one reads from an application's database goes elsewhere, so none is upkeep by name.

- {name: fivetran, label: Fivetran, clients: [fivetran]}
- {name: airbyte, label: Airbyte, clients: [airbyte]}
- {name: stitch, label: Stitch, clients: ['^stitch']}
- {name: debezium, label: Debezium, clients: [debezium], exports: true}

# Monitors and catalog scanners

- {name: montecarlo, label: Monte Carlo, clients: ['monte[ _-]?carlo'], markers: [{key: mcd_job_type}], upkeep: true}
- {name: datahub, label: DataHub, clients: [datahub, acryl], upkeep: true}
- {name: openmetadata, label: OpenMetadata, clients: [openmetadata], markers: [{key: app, value: '^openmetadata$'}], upkeep: true}
- {name: atlan, label: Atlan, clients: ['^atlan(\b|_)'], upkeep: true}
- {name: alation, label: Alation, clients: ['^alation$'], upkeep: true}
- {name: collibra, label: Collibra, clients: [collibra], upkeep: true}
- {name: bigeye, label: Bigeye, clients: [bigeye], upkeep: true}
- {name: anomalo, label: Anomalo, clients: ['^anomalo(\b|_)'], upkeep: true}
- {name: metaplane, label: Metaplane, clients: [metaplane], upkeep: true}
- {name: soda, label: Soda, clients: ['^soda([ _-]?(core|sql|library))?\b'], upkeep: true}
- {name: great_expectations, label: Great Expectations, clients: ['great[ _]?expectations'], upkeep: true}
- {name: datadog, label: Datadog, clients: ['datadog[ _-]agent'], markers: [{key: service, value: '^datadog-agent$'}], upkeep: true}
- {name: pganalyze, label: pganalyze, clients: [pganalyze], markers: [{text: '^pganalyze-collector$'}], upkeep: true}

# Notebooks and SQL clients

- {name: jupyter, label: Jupyter, clients: [jupyter, ipykernel, ipython]}
- {name: snowflake-notebook, label: Snowflake Notebooks, clients: ['snowbook|snowflake[ _]?notebook']}
- {name: deepnote, label: Deepnote, clients: [deepnote]}
- {name: rstudio, label: RStudio, clients: [rstudio, rsession]}
- {name: snowsight, label: Snowsight, clients: [snowsight, '^snowflake (ui|web app)']}
- {name: snowsql, label: SnowSQL, clients: [snowsql, snowcli]}
- {name: psql, label: psql, clients: ['^psql$']}
- {name: pgadmin, label: pgAdmin, clients: [pgadmin]}
- {name: dbeaver, label: DBeaver, clients: [dbeaver]}
- {name: datagrip, label: DataGrip, clients: [datagrip, intellij]}
- {name: tableplus, label: TablePlus, clients: [tableplus]}
- {name: odbc, label: ODBC, clients: ['^(psql)?odbc\b']}

# Applications

- name: sqlcommenter
  label: Application
  markers:
    - {syntax: sqlcommenter, key: controller}
    - {syntax: sqlcommenter, key: route}
    - {syntax: sqlcommenter, key: job}
    - {syntax: sqlcommenter, key: application}
    - {syntax: sqlcommenter, key: app_name}
  ids: &application_ids
    - {kind: job, value: '{job}', pattern: '^\S+$', masked: true, within: &application {kind: application, value: '{application|app_name}'}}
    - {kind: route, value: '{controller|controller_with_namespace}#{action}', pattern: '^\S+$', within: *application}
    - {kind: route, value: '{controller}', pattern: '^\S+$', within: *application}
    - {kind: route, value: '{route}', pattern: '^\S+$', masked: true, within: *application}
    - *application

- name: marginalia
  label: Rails
  markers:
    - {syntax: marginalia, key: controller}
    - {syntax: marginalia, key: application}
  ids: *application_ids

# Keys that sites add for themselves

- name: site
  anonymous: true
  markers: [{key: dashboard_id}, {key: dashboard}, {key: report_id}, {key: job_name}, {key: job}]
  ids:
    - {kind: dashboard, value: '{dashboard_id}', pattern: '^[\w.:-]+$'}
    - {kind: dashboard, value: '{dashboard}', pattern: '^\d+$'}
    - {kind: report, value: '{report_id}', pattern: '^[\w.:-]+$'}
    - {kind: job, value: '{job_name|job}', pattern: '^[\w*]+(?:[_.:-][\w*:+]+)+$|^\w+_\w+$', masked: true}
