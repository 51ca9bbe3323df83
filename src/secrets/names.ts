const TEMPLATE_SUFFIX = /[._-](example|sample|template|tmpl|tpl|dist|defaults?|schema)([._-]|$)/i;
const SOURCE_SUFFIX = /\.(ts|tsx|js|jsx|mjs|cjs|mts|cts|py|rb|go|rs|md)$/i;
const ENV_FILE =
  /^(\.env([._~-].*)?|.+\.env~?|env\.(local|dev|development|prod|production|staging)|\.flaskenv|\.secrets|\.dev\.vars(\..*)?)$/i;
const CODE_FILE =
  /\.([cm]?[jt]sx?|py|rb|go|rs|java|kts?|scala|swift|c|h|cc|cpp|hpp|cs|php|dart|exs?|lua|vue|svelte|html?|s?css|sql)$/i;
const MANUAL = /\.(mdx?|rst|adoc)$/i;
const TRANSLATIONS =
  /(^|\/)(_?locales?|i18n|l10n|langs?|translations?)\/|(messages\w*\.properties|strings\.xml)$|\.(pot?|arb|xliff|xlf|strings)$/i;
const LOCK_FILE = /[.-]lock(\.\w+|file)?$|(^|\/)go\.sum$/;
/** Android's, whose password is in its manual. */
const PUBLIC_KEYSTORE = /(^|\/)debug\.keystore$/;
const ONE_VALUE_FILE = /(^|\/)(\.?secrets\/[\w-]+|[\w.-]*(password|secret|token|api[-_]?key))(\.txt)?$/i;
const TEST_FILE =
  /(^|\/)(tests?|specs?|e2e|cypress|__tests__|__mocks__|mocks?|(__)?fixtures?(__)?|testdata)\/|[._-](test|spec|stories)\.\w+$|(^|\/)(test_[^/]*|(conftest|tests)\.py)$|\.feature$|[a-z]Tests?\.\w+$/;
/** These are often harmless, so their names withhold nothing. */
const MAY_HOLD_CREDENTIALS =
  /(^|\/)(\.envrc|\.npmrc|\.yarnrc\.yml|\.my\.cnf|local\.settings\.json|\.bundle\/config|key(store)?\.properties)$|\.(pem|key|tfvars)$/i;

const CREDENTIAL_FILES = [
  /(^|\/)(\.netrc|_netrc|\.pgpass|pgpass\.conf|\.vault[-_]pass\w*(\.txt)?|\.git-credentials|\.pypirc|\.htpasswd|\.vault-token|\.s3cfg|kubeconfig)$/i,
  /(^|\/)id_(rsa|dsa|ecdsa|ed25519)(_sk)?$/i,
  /(^|\/)\.?(credentials|secrets?)\.(json|ya?ml|toml|ini)$/i,
  /(^|\/)(client_secret[^/]*|service[-_]?account[^/]*)\.json$/i,
  /(^|\/)(\.aws\/credentials|\.docker\/config\.json|\.kube\/config|master\.key)$/i,
  /\.(p12|pfx|jks|keystore|kdbx|ppk|tfstate|tfstate\.backup)$/i,
];

/** Spares most of a large tree's files the tests above. */
const PLAINLY_SOURCE = /\.([ch]|[jt]sx?|py|go|rs|md|rst|java)$/;

function baseName(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}

/** `.env.example` and the like, which show what a file should hold. */
export function isTemplate(path: string): boolean {
  return TEMPLATE_SUFFIX.test(baseName(path)) || /^(example|sample|template)\./i.test(baseName(path));
}

export function isEnvFile(path: string): boolean {
  return ENV_FILE.test(baseName(path)) && !isTemplate(path) && !SOURCE_SUFFIX.test(path);
}

/** Whole names only: `tokenizer.ts` and `secrets.py` are source code. */
export function isCredentialFile(path: string): boolean {
  const isListed = CREDENTIAL_FILES.some((pattern) => pattern.test(path));
  return isEnvFile(path) || (isListed && !isTemplate(path) && !TRANSLATIONS.test(path) && !PUBLIC_KEYSTORE.test(path));
}

const holdsSettings = (path: string): boolean =>
  isCredentialFile(path) || (MAY_HOLD_CREDENTIALS.test(path) && !isTemplate(path));

/** For a file that may be one value, as Docker's secrets are, the name that it gives the value: `secrets/db`, `api_key.txt`, `.token`. */
export function nameOfOneValue(path: string): string | null {
  const isOne = ONE_VALUE_FILE.test(path) && !isTemplate(path) && !holdsSettings(path);
  return isOne ? baseName(path).replace(/^\.|\.txt$/g, '') : null;
}

/** Files whose values are worth knowing. */
export function holdsCredentials(path: string): boolean {
  return !PLAINLY_SOURCE.test(path) && (holdsSettings(path) || nameOfOneValue(path) !== null);
}

export const isCodeFile = (path: string): boolean => CODE_FILE.test(path);
export const isProse = (path: string): boolean => MANUAL.test(path) || TRANSLATIONS.test(path);
export const isLockFile = (path: string): boolean => LOCK_FILE.test(path);
export const isTestFile = (path: string): boolean => TEST_FILE.test(path);
