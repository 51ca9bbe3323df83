// The commands here are only parsed. None is run.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { mayBeCheck, mayMatter } from '../src/shell/may-matter.ts';
import { filesOf, readPowerShell, readShell } from '../src/shell/read-shell.ts';
import { toolAction } from '../src/shell/tool-action.ts';

/** One command a line, with `⏎` for a line break within a command. */
const lines = ({ raw: [text] }) =>
  text
    .trim()
    .split('\n')
    .map((line) => line.trim().replaceAll('⏎', '\n'));
const quoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

/** Also holds the prefilters to their promise, for every command in this file. */
function read(command) {
  const reading = readShell(command);
  if (reading.actions.length > 0 || reading.destroys) expect(mayMatter(command), 'mayMatter').toBe(true);
  if (reading.check) expect(mayBeCheck(command), 'mayBeCheck').toBe(true);
  return reading;
}

function onlyAction(command) {
  const { actions } = read(command);
  expect(actions, command).toHaveLength(1);
  return actions[0];
}

function fingerprint(command) {
  const { kind, target, payload, files, push } = onlyAction(command);
  return JSON.stringify([kind, target, payload, files, push]);
}

const ACTIONS = {
  push: lines`
    git push
    /usr/bin/git -c core.pager=cat --no-pager push -u origin HEAD
    g''it "push"
    rtk git push
    fish -c 'git push'
    op run --env-file .env -- git push
    some-new-proxy --quiet git push origin main
    su deploy -c 'git push'
    sudo -u ci -E env -u X A=1 nice -n 5 timeout -s KILL 30 nohup setsid stdbuf -oL git push
    doas command exec git push
    time git push
    env -S 'git push origin'
    bash -lc 'cd app && git push'
    bash -euo pipefail -c "sh -c 'git push'"
    eval "git push"
    bash <<'EOF'⏎git push⏎EOF
    sh <<< 'git push'
    echo 'git push' | sh
    printf 'cd app\ngit push\n' | bash
    CMD="git push origin"; $CMD
    out=$(git push 2>&1)
    cat <<EOF⏎$(git push)⏎EOF
    [[ -n "$(git push)" ]]
    if true; then git push; fi
    for r in a b; do git push $r; done
    case $x in a) git push;; esac
    ship() { git push "$1"; }; ship origin
    git remote | xargs -n1 git push
    find . -name .git -execdir git push \;
    ssh -p 22 build 'cd app; git push'`,
  publish: lines`
    npm publish --access public
    npm unpublish pkg@1.0.0
    npm deprecate pkg old
    npm dist-tag add pkg@1.0.0 latest
    pnpm -r publish
    pnpm --filter web publish
    yarn npm publish
    bun publish
    cargo publish -p core
    cargo yank --version 1.0.0
    python3.12 -m twine upload dist/*
    uvx twine upload dist/*
    uv publish
    poetry publish --build
    gem push x-1.gem
    docker push registry.example/app:1
    docker buildx build --push -t app .
    helm push chart.tgz oci://registry.example
    ./mvnw -B clean deploy
    ./gradlew :lib:publish
    dotnet nuget push x.nupkg
    npx @vscode/vsce publish
    pnpm changeset publish
    npx -y semantic-release@24
    goreleaser release --clean`,
  deploy: lines`
    kubectl -n prod apply -f app.yaml
    kubectl --insecure-skip-tls-verify delete pod web
    kubectl rollout restart deploy/web
    kubectl apply --dry-run=none -f app.yaml
    helm upgrade --install web ./chart
    terraform -chdir=infra apply -auto-approve
    tofu destroy
    pulumi up --yes
    vercel --prod
    pnpm dlx netlify-cli deploy --prod
    fly deploy
    bunx wrangler pages deploy dist
    sls deploy
    npx cdk deploy --all
    firebase deploy --only hosting
    heroku config:set A=1
    aws --profile prod lambda update-function-code --function-name f
    aws s3 sync dist s3://bucket --delete
    gcloud run deploy web --source .
    az group create -n rg
    docker service update web
    ansible-playbook site.yml
    scp -P 2222 app.tar web:/srv
    rsync -avz -e 'ssh -p 2222' dist/ me@web:/srv
    npm run deploy
    yarn deploy:prod
    pnpm run release
    make -j4 build deploy
    just publish
    ./deploy.sh prod
    bash scripts/deploy-prod.sh
    node scripts/release.mjs`,
  migration: lines`
    npx prisma migrate deploy
    dotenv -e .env.prod -- prisma db push
    cross-env NODE_ENV=production knex migrate:latest
    bundle exec rake db:migrate
    bin/rails db:rollback
    poetry run alembic upgrade head
    uv run --with x python manage.py migrate
    docker compose -f dev.yml exec -T web python manage.py migrate
    yarn sequelize db:migrate
    pnpm exec typeorm migration:run -d src/db.ts
    npx drizzle-kit push
    flyway -url=jdbc:x migrate
    liquibase update
    goose -dir db postgres "$DSN" up
    dbmate up
    sqlx migrate run
    diesel migration run
    php artisan migrate --force
    mix ecto.migrate
    supabase db push
    dotnet ef database update
    npm run migrate
    npm run db:push
    psql -h db -c "select 1; DROP TABLE users"
    psql app <<SQL⏎-- fix⏎update users set a = 1;⏎SQL
    psql app -f schema.sql
    mysql -uroot -psecret app -e 'insert into t values (1)'`,
  forge: lines`
    gh pr create --fill
    gh -R me/app pr merge --squash 12
    gh issue comment 3 -b hello
    gh release create v1 dist/app.zip
    gh workflow run ci.yml
    gh secret set NAME
    gh api -X DELETE repos/me/app/labels/x
    gh api repos/me/app/issues -f title=x
    gh api graphql -f query='mutation { addStar }'
    glab mr create`,
  http: lines`
    curl -X POST localhost:3000/orders
    curl -sSd a=1 https://api.example/x
    curl -XDELETE https://api.example/x/1
    curl -F file=@a.png https://api.example/x
    curl -T a.zip https://api.example/x
    curl https://api.example/a --next -d x https://api.example/b
    curl https://api.example/graphql -d '{"query":"mutation { x }"}'
    wget --post-data a=1 https://api.example/x
    http :3000/orders item=1
    xh put api.example/x
    node -e "fetch('http://localhost/x', { method: 'POST' })"
    python3 -c "import requests; requests.post('https://api.example/x')"
    python - <<'PY'⏎from urllib.request import *⏎urlopen(Request("http://localhost/x", data=b"1"))⏎PY`,
  message: lines`
    echo done | mail -s Report me@example.com
    sendmail -t < mail.txt`,
};

const HARMLESS = lines`
  echo "git push"
  git commit -m "rm -rf x && git push"
  git commit -m "$(cat <<'EOF'⏎npm publish⏎EOF⏎)"
  grep -r "curl -X POST" .
  ls # ; git push
  cat > deploy.sh <<'EOF'⏎rm -rf x; $(git push)⏎EOF
  ship() { git push; }
  command -v rm
  echo git push
  man git push
  mise install terraform apply
  rtk git status
  pylint mail tests
  cp -r vercel .vercel-old
  systemctl status sendmail --no-pager
  which terraform
  bash -n deploy.sh
  chmod +x deploy.sh
  git push --help
  git push -h
  git push --dry-run
  git push -nu origin main
  git clean -nfd
  git stash list
  git restore --staged a.ts
  git reset HEAD~1
  git checkout main
  git checkout release/1.2
  git checkout -b fix origin/main
  git switch -c fix
  git submodule update --init
  npm publish --dry-run
  npm run deploy -- --dry-run
  npm install deploy
  npm run build:release
  npm run migrate:status
  pnpm deploy out
  cargo build --release
  ./gradlew publishToMavenLocal
  goreleaser release --snapshot
  docker build -t app .
  docker rm web
  make -n deploy clean
  terraform plan -destroy
  kubectl get deploy
  kubectl apply --dry-run=client -f app.yaml
  kubectl rollout status deploy/web
  helm template web ./chart
  vercel --version
  vercel env ls
  aws s3 cp s3://bucket/a .
  aws ec2 describe-instances
  aws configure set region x
  gcloud config set project x
  gcloud run services list
  az account set -s x
  ansible-playbook --check site.yml
  scp web:/srv/a .
  rsync -an --delete a/ web:/srv
  npx prisma migrate status
  npx prisma generate
  python manage.py makemigrations
  rails db:migrate:status
  alembic upgrade head --sql
  psql -c "select 'drop table x; delete from y'"
  gh pr view 12
  gh pr checkout 12
  gh run list
  gh config set editor vim
  gh api repos/me/app
  gh api -X GET search/issues -f q=x
  gh api graphql -f query='query { viewer { login } }'
  curl -fsSL -o out -D headers https://api.example/x
  curl -G -d q=1 https://api.example/x
  curl https://api.example/graphql -d '{"query":"{ viewer }"}'
  wget https://api.example/x
  http api.example/x q==1 Accept:text/plain
  node -e "fetch('http://localhost/x')"
  python -c "print('requests.post(x); shutil.rmtree(y)')"
  ssh web 'rm -rf /srv/old'
  mv a b
  quicksave once ship -- npm publish
  quicksave once ship -- sh -c 'git push'
  pytest --collect-only
  npx vitest --watch
  npm run test:watch
  jest --version
  cargo test --no-run
  test -f a
  python test_data.py
  constructor toString`;

describe('outside actions', () => {
  for (const [kind, commands] of Object.entries(ACTIONS)) {
    test.each(commands)(`${kind}: %s`, (command) => expect(onlyAction(command).kind).toBe(kind));
  }

  test.each(HARMLESS)('nothing: %s', (command) => {
    expect(read(command)).toMatchObject({ actions: [], destroys: null, check: null });
  });

  test.each([
    ['git push', { remote: null, refspecs: [], modes: [], after: [] }],
    ['git push -o ci.skip -fu origin a:b c', { remote: 'origin', refspecs: ['a:b', 'c'], modes: [] }],
    ['git push origin -d old --tags', { remote: 'origin', refspecs: ['old'], modes: ['--tags', '--delete'] }],
    ['git add . && git commit -qam "a b" && git tag && git push', { after: ['commit -a -m a b'] }],
    ['git commit --message="a b" --all; git push; git tag v1', { after: ['commit -a -m a b'] }],
  ])('the request of %s', (command, push) => expect(onlyAction(command).push).toMatchObject(push));

  test.each([
    ['git push', { folder: '.' }],
    ['cd a && cd ../b && git -C c push', { folder: 'b/c', command: 'git -C c push' }],
    ['(cd a); pushd b; popd; cd c; cd -; cd d | cat; git push', { folder: '.' }],
    ['D=/srv; cd "$D/app" && npm publish', { folder: '/srv/app', files: ['package.json'] }],
    ['npm --prefix web run deploy', { folder: 'web', target: 'npm run deploy' }],
    ['cargo publish', { files: ['Cargo.toml'] }],
    ['kubectl apply -f ./k8s/app.yaml', { files: ['k8s/app.yaml'] }],
    ['curl -d "$(cat a.json)" "$API/x"', { target: 'POST $API/x', files: ['a.json'] }],
    ['ssh Web "curl -d @a localhost/x"', { target: 'web: POST http://localhost/x', files: [] }],
    ['curl -d a localhost', { doubtfulExitCodes: expect.arrayContaining([18, 28, 52, 55, 56]) }],
  ])('the details of %s', (command, details) => expect(onlyAction(command)).toMatchObject(details));

  test.each([
    ['git push', 'failed'],
    ['npm test && git push', 'failed'],
    ['git push 2>&1 | tail -5; echo done', 'failed'],
    ['git push && echo done', 'failed'],
    ['git push || exit 1', 'failed'],
    ['git push; exit $?', 'failed'],
    ['out=$(git push)', 'failed'],
    ['git push && npm test', 'in-doubt'],
    ['sh -c "git push" && npm test', 'in-doubt'],
    ['npm test && git push; git status', 'in-doubt'],
    ['if npm test; then git push; fi; git status', 'in-doubt'],
    ['set -e; git push; git status', 'in-doubt'],
    ['set -o pipefail; git push | grep main', 'in-doubt'],
    ['for r in a b; do git push $r; done', 'in-doubt'],
    ['curl -X POST localhost | jq .', 'done'],
    ['cd app && git push; git status', 'done'],
  ])('if %s fails, its action is %s', (command, verdict) => expect(onlyAction(command).ifCallFails).toBe(verdict));

  test.each([
    ['npm test && git push', 'done'],
    ['npm test && git push || exit 1', 'done'],
    ['make || true && git push', 'done'],
    ['cd app || exit; git push', 'done'],
    ['set -e; npm test; git push; echo ok', 'done'],
    ['for r in a b; do git push $r; done', 'done'],
    ['npm test && git push 2>&1 | tail', 'ran'],
    ['npm test && { git push; echo ok; }', 'ran'],
    ['cd app && git push; echo ok', 'ran'],
    ['source .env && git push; echo ok', 'ran'],
    ['git push || true', 'ran'],
    ['if git push; then echo ok; fi', 'ran'],
    ['git push & wait', 'ran'],
    ['false && git push; echo ok', 'in-doubt'],
    ['set -e; false && git push; echo ok', 'in-doubt'],
    ['npm test && git push || echo no', 'in-doubt'],
    ['(npm test && git push) | tail', 'in-doubt'],
    ['true || git push', 'in-doubt'],
    ['if false; then git push; fi', 'in-doubt'],
    ['if true; then :; else git push; fi', 'in-doubt'],
    ['case $A in a) git push;; esac', 'in-doubt'],
    ['while false; do git push; done', 'in-doubt'],
    ['[ -e sent ] && exit 0; git push', 'in-doubt'],
    ['git push &', 'in-doubt'],
  ])('if %s succeeds, its action is %s', (command, verdict) =>
    expect(onlyAction(command).ifCallSucceeds).toBe(verdict),
  );

  const made = (texts, files = []) => [{ texts, files }];
  test.each([
    ['echo a > f', made(['a\n'])],
    ['echo b > f; echo a > ./f', made(['a\n'])],
    ['cat > f <<EOF\na\nEOF\n:', made(['a\n'])],
    ['echo a | tee f > /dev/null', made(['a\n'])],
    ['echo a >> f', made(['a\n'], ['f'])],
    ['{ echo a; echo b; } > f', made(['a\nb\n'])],
    ['sh -c "echo a" > f', made(['a\n'])],
    ['(cd sub; cp a.json ../f)', made([], ['sub/a.json'])],
    ['echo a > g; mv g f', made(['a\n'])],
    ['jq .a in.json > f', made(['|jq .a in.json'], ['in.json'])],
    ['./gen 2 --out f', made(['|gen 2 --out f'])],
    [`python -c "open('f', 'w').write('a')"`, made([expect.stringContaining("write('a')")])],
    ['echo a > g', undefined],
    ['make 2> f', undefined],
    ['ssh web "echo a > f"', undefined],
  ])('the body that %j writes', (command, written) => {
    expect(onlyAction(`${command}; curl -d @f localhost; echo later > f`).written).toEqual(written);
  });
});

describe('fingerprints', () => {
  const SAME = [
    lines`
      curl -X POST -d '{"a":1,"b":[2]}' https://api.example/x
      curl https://API.example:443/x --data '{ "b": [2], "a": 1 }' -H 'Content-Type: application/json'
      curl -sSd "{\"a\":1,\"b\":[2]}" -o out -w '%{http_code}' --retry 3 https://api.example/x > log 2>&1
      curl -v --request=POST --json '{"a":1,"b":[2]}' -H "Authorization: Bearer $T" --url https://api.example/x
      U=https://api.example; timeout 5 curl --data-raw '{"a":1,"b":[2]}' "$U/x" | jq .
      echo '{"a":1,"b":[2]}' | curl -d @- https://api.example/x
      curl --data-binary @- https://api.example/x <<EOF⏎{"a": 1,⏎"b": [2]}⏎EOF
      wget -qO- --post-data='{"a":1,"b":[2]}' https://api.example/x
      https api.example/x a:=1 b:='[2]'`,
    lines`
      curl -d @a.json localhost/x?a=1\&b=2
      curl -d @- 'http://localhost:80/x?b=2&a=1' < ./a.json
      cat a.json | curl --json @- 'localhost/x?a=1&b=2'`,
    lines`
      npm publish --tag next --access public
      NPM_TOKEN=x npm publish --access=public --tag=next --otp 123456 2>&1 | tail`,
    lines`
      kubectl -n prod apply -f a.yaml
      sudo kubectl apply --filename=a.yaml --namespace prod`,
    lines`
      gh pr create -t Fix -b 'It works'
      gh pr create --body "$(cat <<'EOF'⏎It works⏎EOF⏎)" --title=Fix`,
    lines`
      ./scripts/deploy.sh prod
      bash scripts/deploy.sh "prod"`,
    lines`
      npm run deploy -- --env prod
      npm run -s deploy -- --env=prod
      yarn deploy --env prod`,
    lines`
      psql -h db -c 'drop table  t;'
      echo "drop table t" | psql --host=db`,
  ];
  const DIFFERENT = lines`
    curl -X POST localhost/x
    curl -X PUT localhost/x
    curl -X POST localhost/y
    curl -X POST localhost:81/x
    curl -X POST localhost/x?a=1
    curl -X POST localhost/x?a=2
    curl -d a=1 localhost/x
    curl -d a=2 localhost/x
    curl -d a=1 -H 'Idempotency-Key: 1' localhost/x
    curl -d a=1 -H 'idempotency-key: 2' localhost/x
    curl -d '{"id":9007199254740992}' localhost/x
    curl -d '{"id":9007199254740993}' localhost/x
    curl -d @a localhost/x
    curl -d @- localhost/x < b
    curl -d @- localhost/x <<< c
    echo d | curl -d @- localhost/x
    jq -n .a | curl -d @- localhost/x
    jq -n .b | curl -d @- localhost/x
    for i in 1 2; do curl -d $i localhost/x; done
    for i in 3 4; do curl -d $i localhost/x; done
    echo 1 | xargs -I{} curl -X DELETE localhost/x/{}
    echo 2 | xargs -I{} curl -X DELETE localhost/x/{}
    ssh a curl -X POST localhost/x
    ssh b curl -X POST localhost/x
    npm run deploy
    STAGE=prod npm run deploy
    export STAGE=test; npm run deploy
    gh issue comment 1 -b a
    gh issue comment 2 -b a
    gh issue comment 1 -b b
    gh issue comment 1 -b a -R me/other
    kubectl apply -f - <<< a
    kubectl apply -f - <<< b
    psql a -c "insert into t values ('x y')"
    psql a -c "insert into t values ('x  y')"
    psql b -c "insert into t values ('x y')"`;

  test.each(SAME)('one action, however it is spelt: %s', (first, ...others) => {
    for (const other of others) expect(fingerprint(other), other).toBe(fingerprint(first));
  });

  test('different actions differ', () => {
    const byFingerprint = new Map(DIFFERENT.map((command) => [fingerprint(command), command]));
    expect([...byFingerprint.values()]).toEqual(DIFFERENT);
  });
});

test.each([
  ['rm -rf build ./dist/', ['build', 'dist']],
  ['cd a && \\rm -- -x ../b "$UNKNOWN"; unlink c', ['a/-x', 'b', 'a/c']],
  ['shred -n 3 a; truncate -s 0 b; npx rimraf c; trash d', ['a', 'b', 'c', 'd']],
  ['find src -name "*.o" -delete', ['src']],
  ['find . -exec rm {} +', []],
  ['git ls-files | xargs rm', []],
  ['dd if=a of=b', ['b']],
  ['rsync -a --delete a/ b/', ['b']],
  ['mv -f a b; cp -rf c d', ['a', 'b', 'd']],
  ['git reset --hard', []],
  ['git -C app clean -fdx tmp', ['app/tmp']],
  ['git restore -s HEAD~1 a.ts', ['a.ts']],
  ['git restore --staged --worktree a.ts', ['a.ts']],
  ['git checkout .', ['.']],
  ['git checkout main -- src', ['src']],
  ['git checkout src/a.ts', ['src/a.ts']],
  ['git checkout -f main', []],
  ['git switch --discard-changes main', []],
  ['git stash', []],
  ['git rm a', ['a']],
  ['git rebase main', []],
  ['git merge --abort', []],
  ['git worktree remove ../w', ['../w']],
  ['git submodule update -f', []],
  ['python -c "import shutil; shutil.rmtree(\'a\')"', []],
  ["node -e \"require('fs').rmSync('a')\"", []],
  ['make distclean', []],
  ['docker run -v .:/app alpine rm /app/a', []],
  ['quicksave once tidy -- rm a', ['a']],
])('%s destroys %j', (command, paths) => expect(read(command).destroys?.paths).toEqual(paths));

test.each([
  ['npm t', 'npm test', true],
  ['cd web && CI=1 pnpm run test:unit -- a && echo ok', 'pnpm run test:unit', true],
  ['npm run check', 'npm run check', true],
  ['bun test', 'bun test', true],
  ['npx vitest run a.test.ts > log 2>&1', 'vitest', true],
  ['yarn jest -w 2', 'jest', true],
  ['npx playwright test', 'playwright test', true],
  ['node --test', 'node --test', true],
  ['uv run python -m pytest -x', 'pytest', true],
  ['python3 -m unittest', 'unittest', true],
  ['tox -e py', 'tox', true],
  ['cargo +nightly test', 'cargo test', true],
  ['cargo nextest run', 'cargo nextest', true],
  ['go test ./...', 'go test', true],
  ['mvn -q clean verify', 'mvn verify', true],
  ['./gradlew :app:test', 'gradlew test', true],
  ['bundle exec rspec', 'rspec', true],
  ['vendor/bin/phpunit', 'phpunit', true],
  ['make -C lib check', 'make check', true],
  ['bash ./run_tests.sh', 'run_tests.sh', true],
  ['quicksave once t -- npm test', 'npm test', true],
  ['set -o pipefail; npm test | tail', 'npm test', true],
  ['npm test || exit 1', 'npm test', true],
  ['npm test 2>&1 | tail', 'npm test', false],
  ['npm test; echo $?', 'npm test', false],
  ['npm test || true', 'npm test', false],
  ['npm test && npm run lint', 'npm test', false],
  ['npm test &', 'npm test', false],
  ['! npm test', 'npm test', false],
])('%s runs %s', (command, runner, decidesExitCode) => {
  expect(read(command).check).toEqual({ runner, decidesExitCode });
});

test.each([
  ['cd src && head -n 5 a.ts ../b.md > out.txt 2>/dev/null', ['src/a.ts', 'b.md', 'src/out.txt']],
  ['sed -i s/a.b/c.d/ a.ts; grep -A 2 x.y b.ts src', ['a.ts', 'b.ts']],
  ['git -C app add .env Makefile; git diff main..v1.x', ['app/.env', 'app/Makefile']],
  ['pytest -k a.b tests/test_a.py::test_b', ['tests/test_a.py']],
  ['{ echo a; } > a.txt; sh -c "echo b" >> b.txt', ['a.txt', 'b.txt']],
  ['cat *.ts $X/a.ts https://example.com/a.ts /dev/null; echo a.ts; ssh web cat a.ts', []],
])('%s names %j', (command, files) => expect(filesOf(command).named).toEqual(files));

test.each(['ls -la', 'cat x', 'git status', 'git diff', 'git log', 'npm test', 'grep -r foo .', 'echo hi'])(
  'the prefilter rules out %s',
  (command) => expect(mayMatter(command)).toBe(false),
);

describe('any input', () => {
  const nested = (depth) => (depth === 0 ? 'git push' : `eval ${nested(depth - 1)}`);

  test('shells are followed eight deep', () => expect(read(nested(8)).actions).toHaveLength(1));

  test.each([
    ['too long', `echo ${'a'.repeat(1_000_000)}`],
    ['too many commands', 'ls;'.repeat(6000)],
    ['too many shells', nested(9)],
    ['too deep', `${'( '.repeat(9000)}ls${' )'.repeat(9000)}`],
    ['too many open substitutions', '$('.repeat(20)],
    ['a variable that doubles', `a=x;${'a=$a$a;'.repeat(60)}rm $a`],
  ])('a command that is not read counts as destructive: %s', (_name, command) => {
    expect(read(command)).toMatchObject({ actions: [], destroys: { paths: [] } });
  });

  const known = fc.constantFrom(...Object.values(ACTIONS).flat(), ...HARMLESS);
  const syntax = fc.constantFrom(...';|&()"\'`\n\\ ', '&&', '$(', '<<E\n', '{ ', 'if ', 'sh -c ');
  const commands = fc.array(fc.oneof(known, syntax, fc.string()), { maxLength: 6 }).map((parts) => parts.join(''));
  const settings = { seed: 1, numRuns: 1000 };

  test('is read without an error, and the prefilters agree', () => {
    fc.assert(
      fc.property(commands, (command) => void read(command)),
      settings,
    );
  });

  test('does nothing once it is quoted', () => {
    const nothing = { actions: [], destroys: null, check: null };
    fc.assert(
      fc.property(commands, (command) => void expect(read(`echo ${quoted(command)}`)).toEqual(nothing)),
      settings,
    );
  });
});

describe('MCP tools', () => {
  test.each([
    ['slack', 'slack_post_message', {}],
    ['linear', 'createIssue', {}],
    ['github', 'issue_write', {}],
    ['notion', 'notion-update-page', {}],
    ['trello', 'add_list', {}],
    ['crm', 'find_or_create_contact', {}],
    ['db', 'query', { sql: 'with old as (delete from t returning *) select * from old' }],
    ['supabase', 'execute_sql', { query: '/* tidy */ DROP TABLE t' }],
  ])('%s.%s writes', (server, tool, input) => expect(toolAction(server, tool, input)?.kind).toBe('tool'));

  test.each([
    ['blog', 'get_post', {}],
    ['github', 'list_comments', {}],
    ['github', 'issue_read', {}],
    ['news', 'search_updates', {}],
    ['gitlab', 'gitlab_get_merge_request', {}],
    ['db', 'query', { sql: "select 'drop table t' from updates" }],
    ['db', 'execute_sql', null],
    ['ide', 'saveDocument', {}],
    ['filesystem', 'write_file', {}],
    ['plugin_quicksave_quicksave', 'save', {}],
    ['playwright', 'browser_file_upload', {}],
  ])('%s.%s does not', (server, tool, input) => expect(toolAction(server, tool, input)).toBeNull());

  test('the payload does not depend on the order of keys', () => {
    expect(toolAction('slack', 'send', { b: [{ d: 1, c: 2 }], a: 1 })).toMatchObject({
      command: 'slack.send {"a":1,"b":[{"c":2,"d":1}]}',
      payload: '{"a":1,"b":[{"c":2,"d":1}]}',
      ifCallFails: 'failed',
    });
  });
});

describe('PowerShell', () => {
  const ORDERS = 'https://shop.test/orders';
  const actionsOf = (script) => readPowerShell(script).actions;
  const sent = (script) => actionsOf(script).map(({ kind, target, payload }) => [kind, target, payload]);

  test.each([
    `Invoke-RestMethod -Uri ${ORDERS} -Method Post -Body '{"tea": 1}'`,
    `$r = irm ${ORDERS} -UseBasicParsing -meth:POST -Body "{\`"tea\`":1}"; $r.id`,
    `$u='${ORDERS}'\n$b = @'\n{"tea":1}\n'@\nInvoke-WebRequest \`\n  -Method 'Post' \`\n  -Headers @{ A = 'b'; C = 'd' } -Uri "$u" -Body $b`,
    `$p = @{\n  Uri = '${ORDERS}'\n  Method = 'Post' # it's new\n  Body = '{"tea":1}'\n}\niwr @p | Out-Null`,
    `try { (curl -Method Post -TimeoutSec 5 -Uri ${ORDERS} -Body '{"tea":1}').Content } catch { $_ }`,
    `'{"tea":1}' | Microsoft.PowerShell.Utility\\Invoke-RestMethod ${ORDERS} -CustomMethod POST`,
    `curl -d '{"tea":1}' ${ORDERS}`,
  ])('one request, however it is spelt: %s', (script) => {
    expect(sent(script)).toEqual([['http', `POST ${ORDERS}`, '{"tea":1}']]);
  });

  test.each([
    `irm ${ORDERS}`,
    `iwr ${ORDERS} -Method Get -Body @{ q = 'tea' }`,
    `Write-Host "irm ${ORDERS} -Method Post"`,
    `# irm ${ORDERS} -Method Post`,
    `<# a\nirm ${ORDERS} -Method Post\n#>`,
    'Get-Help Send-MailMessage',
    'Publish-Module -Path Till -WhatIf',
  ])('nothing is sent by %s', (script) => expect(actionsOf(script)).toEqual([]));

  test('mail, publishing and deletion are seen, with their files', () => {
    const script = `Send-MailMessage -To a@shop.test, b@shop.test -Subject Hi -Attachments .\\out\\a.pdf
      Publish-Module -Path .\\Till -NuGetApiKey $key; Publish-Script -Path sum.ps1 -Repository Ours
      Remove-Item -Recurse .\\out`;
    expect(readPowerShell(script)).toMatchObject({
      actions: [
        { kind: 'message', target: 'mail a@shop.test,b@shop.test', files: ['out/a.pdf'] },
        { kind: 'publish', target: 'PSGallery', files: ['Till/Till.psd1'] },
        { kind: 'publish', target: 'Ours', files: ['sum.ps1'] },
      ],
      destroys: { paths: ['out'] },
    });
  });

  const kindsOf = (script) => actionsOf(script).map(({ kind, target }) => `${kind} ${target}`);
  const rows = (text) => lines(text).map((line) => line.split(' ⇒ '));

  test.each(rows`
    New-AzResourceGroup -Name shop -Location westeurope ⇒ deploy new-azresourcegroup
    Get-AzVM | stop-azvm -Force ⇒ deploy stop-azvm
    Write-S3Object -BucketName shop -File .\a.zip ⇒ deploy write-s3object
    Remove-EC2Instance i-1 ⇒ deploy remove-ec2instance
    Update-MgUser -UserId a -City Leeds ⇒ deploy update-mguser
    Set-ADUser a -Title Boss ⇒ deploy set-aduser
    Restart-Computer -ComputerName till1 ⇒ deploy restart-computer
    Copy-Item a.zip C:\in -ToSession $s ⇒ deploy copy-item
    Send-MgUserMail -UserId a -Message $m ⇒ message send-mgusermail
    New-GitHubIssue -Title Tea ⇒ forge new-githubissue
    Invoke-Sqlcmd -ServerInstance db -Query 'DELETE FROM tea' ⇒ migration sqlcmd db
    Invoke-MgGraphRequest -Method PATCH -Uri https://shop.test/me ⇒ http PATCH https://shop.test/me
    Start-BitsTransfer a.zip https://shop.test/a -TransferType Upload ⇒ http POST https://shop.test/a
    (New-Object Net.WebClient).UploadFile('https://shop.test/a', 'PUT', 'a.zip') ⇒ http PUT https://shop.test/a
    $c = [Net.Http.HttpClient]::new(); $r = $c.PostAsync("https://shop.test/a", $body).Result ⇒ http POST https://shop.test/a
    $c = New-Object Net.Http.HttpClient; [void]$c.DeleteAsync([uri]'https://shop.test/a').Wait() ⇒ http DELETE https://shop.test/a
    $m = [Net.Http.HttpRequestMessage]::new([Net.Http.HttpMethod]::Put, 'https://shop.test/a'); [Net.Http.HttpClient]::new().Send($m) ⇒ http PUT https://shop.test/a
    $r = [Net.WebRequest]::Create('https://shop.test/a')⏎$r.Method = 'POST'⏎$r.GetRequestStream().Write($b, 0, 1)⏎$r.GetResponse() ⇒ http POST https://shop.test/a
    $s = New-Object Net.Mail.SmtpClient('mail.test'); $s.Send('a@shop.test', 'b@shop.test', 'Hi', 'Tea') ⇒ message mail b@shop.test
    $c = [Data.SqlClient.SqlConnection]::new($s).CreateCommand(); $c.CommandText = 'DROP TABLE tea'; $c.ExecuteNonQuery() ⇒ migration SQL (from PowerShell code)
    $p = @{ Uri = 'https://shop.test/a' }; $p.Method = 'Put'; irm @p ⇒ http PUT https://shop.test/a
    $c = 'npm publish'; & "C:\Program Files\Git\bin\bash.exe" -c $c ⇒ publish npm publish
    wsl bash -c @'⏎echo "it's time"; npm publish⏎'@ ⇒ publish npm publish
    if ($ok) { npm publish 2>&1 | Out-Null } ⇒ publish npm publish
    pwsh -Command { npm publish } ⇒ publish npm publish
    Write-Host "Sent: $(npm publish)" ⇒ publish npm publish
    $r = npm publish; Write-Host "$($r.Length) $r"; return $r ⇒ publish npm publish
    Invoke-Expression 'npm publish' ⇒ publish npm publish
    Start-Process npm -ArgumentList 'publish', '--tag', 'next' -Wait ⇒ publish npm publish
    ansible-playbook site.yml ⇒ deploy ansible-playbook
    .\scripts\deploy.ps1 -Stage prod ⇒ deploy scripts/deploy.ps1`)('%s is %s', (script, effect) => {
    expect(kindsOf(script)).toEqual([effect]);
  });

  test.each(lines`
    Get-AzVM; Test-AzResourceGroupDeployment -TemplateFile a.json; Connect-AzAccount; Set-AzContext -Subscription a
    New-AzVMConfig -VMName a | Set-AzVMOperatingSystem -Linux; New-AzStorageContext -StorageAccountName a
    Remove-AzResourceGroup shop -WhatIf; Invoke-AzRestMethod -Path /a; Invoke-MgGraphRequest -Method GET -Uri /me
    Read-S3Object -BucketName a -File b; Copy-S3Object -BucketName a -Key b -LocalFile c; Invoke-DDBQuery -TableName a
    New-Item a; Set-Address a; Import-Csv a; Import-Module Az; New-PSDrive a; Start-Sleep 1; Set-SecureBootUEFI; Add-Type a
    Restart-Service a -ComputerName localhost; New-PSSession -ComputerName a; Invoke-Command -ComputerName a { Get-Date }
    Set-Azimuth 3; Invoke-Azurite; Update-MgmtDocs
    Invoke-Sqlcmd -Query 'SELECT 1'; Start-BitsTransfer https://shop.test/a a.zip
    (New-Object Net.WebClient).DownloadString('https://shop.test/a')
    $c = [Net.Http.HttpClient]::new(); $c.GetAsync($u); $c.Send([Net.Http.HttpRequestMessage]::new('GET', 'https://shop.test/post'))
    $r = [Net.WebRequest]::Create('https://shop.test/delete'); $r.Method = 'HEAD'; $r.GetResponse()
    $ping = New-Object Net.NetworkInformation.Ping; $ping.Send('shop.test')
    Write-Host '(New-Object Net.WebClient).UploadString($u, $b)'; 'git push'; $next = 'npm publish'`)(
    'nothing outside is changed by %s',
    (script) => expect(kindsOf(script)).toEqual([]),
  );

  const POST = `irm ${ORDERS} -Method Post -Body '{"tea":1}'`;
  test.each([
    `pwsh -NoProfile -c ${quoted(POST)}`,
    `powershell.exe -ExecutionPolicy Bypass -Command ${quoted(`& { ${POST} }`)}`,
    `powershell ${quoted(POST)}`,
    `pwsh -enc ${Buffer.from(POST, 'utf16le').toString('base64')}`,
    `pwsh -Command - <<'END'\n${POST}\nEND`,
    `sudo pwsh -c ${quoted(`$w = New-Object Net.WebClient; $w.UploadString('${ORDERS}', '{"tea":1}')`)}`,
  ])('from bash, it is the request that curl makes: %s', (command) => {
    expect(fingerprint(command)).toBe(fingerprint(`curl -d '{"tea":1}' ${ORDERS}`));
  });

  test('a script that is given -WhatIf only rehearses', () => {
    expect([kindsOf('./deploy.ps1'), kindsOf('./deploy.ps1 -WhatIf')]).toEqual([['deploy deploy.ps1'], []]);
  });

  test.each([
    ['words', `New-AzVM ${'a '.repeat(80_000)}`],
    ['uses of a long variable', `$a = '${'x'.repeat(100_000)}'; New-AzVM ${'$a '.repeat(50)}`],
    ['uses of a long table', `$a = @{ b = '${'x'.repeat(100_000)}' }; New-AzVM ${'@a '.repeat(50)}`],
  ])('it gives up on too many %s', (_, script) => {
    const { actions, destroys } = readPowerShell(script);
    expect([actions.length, destroys?.paths]).toEqual([0, []]);
  });

  test('a cmdlet counts by its parameters, in any order and case, and by what it is piped', () => {
    expect(sent('New-AzVM -Name a -AsJob -Size b -ErrorAction Stop')).toEqual(sent(`new-azvm -size 'b' -name a`));
    expect(sent('New-AzVM -Name a')).not.toEqual(sent('New-AzVM -Name b'));
    expect(sent('Get-AzVM a | Remove-AzVM')).not.toEqual(sent('Get-AzVM b | Remove-AzVM'));
  });

  test('programs keep their folder, their outcome and their input', () => {
    expect(actionsOf('Set-Location .\\web; npm publish')).toMatchObject([
      { folder: 'web', ifCallSucceeds: 'done', ifCallFails: 'failed' },
    ]);
    expect(actionsOf('npm publish; Write-Host sent')).toMatchObject([
      { ifCallSucceeds: 'ran', ifCallFails: 'in-doubt' },
    ]);
    expect(actionsOf(`Get-Content -Raw a.json | curl.exe -d '@-' ${ORDERS}`)).toMatchObject([{ files: ['a.json'] }]);
    expect(readPowerShell('cd web && npm test 2>&1').check).toMatchObject({ decidesExitCode: true });
    expect(read(`pwsh -wd web -c 'Remove-Item -Recurse .\\out'`).destroys.paths).toEqual(['web/out']);
  });

  test('a body that is built in a variable tells two requests apart', () => {
    const order = (item) => sent(`$b = @{ item = '${item}' } | ConvertTo-Json; irm ${ORDERS} -Method Put -Body $b`);
    expect(order('tea')).not.toEqual(order('milk'));
  });

  test.each([
    ['$b = 1; POST | ConvertTo-Json', 'done'],
    ['POST; Write-Host sent', 'in-doubt'],
    ['if ($go) { POST }', 'in-doubt'],
    ['git status; POST', 'in-doubt'],
    ['POST -ErrorAction SilentlyContinue', 'in-doubt'],
    ['[Net.Http.HttpClient]::new().DeleteAsync($u)', 'in-doubt'],
  ])('after a success of %s, it is %s', (script, ifCallSucceeds) => {
    const actions = actionsOf(script.replace('POST', `irm ${ORDERS} -Method Post`));
    expect(actions).toMatchObject([{ ifCallSucceeds, ifCallFails: 'in-doubt' }]);
  });

  test.each(['(', '$a="$a$a$a";', '"', "@'\n", 'a|', '<#', 'a', '${', '$a.b(1)', 'iex ', '"$(', 'irm a -Method Put|'])(
    'a flood of %j ends soon',
    (piece) => {
      const started = performance.now();
      readPowerShell(`$a='x';${piece.repeat(50_000)}`);
      expect(performance.now() - started).toBeLessThan(5000);
    },
  );
});
