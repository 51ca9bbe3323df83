// PowerShell's commands are named Verb-PrefixNoun. The verb says whether one writes, and the prefix whose service it calls.
import type { EffectKind } from '../model/action.js';
import { wordSet } from './call.js';

const WRITING_VERBS =
  wordSet(`add approve assign backup block cancel clear complete confirm copy deny deploy disable dismount
  edit enable grant import initialize install invite invoke lock merge mount move new protect publish register remove rename
  repair request reset resize restart restore resume revoke send set start stop submit suspend swap switch sync unblock
  uninstall unlock unprotect unpublish unregister update upgrade write`);

const OTHER_VERBS =
  wordSet(`compare compress connect convert convertfrom convertto disconnect expand export find foreach format get
  group join measure out pop push read receive resolve save search select show sort split tee test wait where`);

/** Programs have hyphens in their names too, as `docker-compose` has. */
export const isVerb = (word: string): boolean =>
  WRITING_VERBS.has(word.toLowerCase()) || OTHER_VERBS.has(word.toLowerCase());

const anyOf = (words: string): string => `(${words.trim().split(/\s+/).join('|')})`;

/** Microsoft's clouds, Active Directory, Google Cloud, and the most used modules for other services. */
const SERVICES = `Az(ure(Rm|AD)?)? Mg Entra Msol PnP SPO EXO PowerBI Intune Cs AD DnsServer Dba Gc[es] GcSql Gcps GitHub GitLab Jira
  VSTeam Confluence ServiceNow Slack`;
const AWS_SERVICES = `ACM AG2? AS ASA ATH BAT CB CD CF CFN CGIP CP CT CW CWE CWL DDB EB EC EC2 ECR ECS EFS EKS ELB2? EMR EVB GLUE IAM
  KIN KINF KMS LM ORG R53 RDS RS S3 SEC SES2? SFN SM SNS SQS SSM WAF2`;
/** As people mostly write it, a capital ends the prefix, which tells `Set-ADUser` from `Set-Address`. */
const PREFIXED = new RegExp(`^${anyOf(`${SERVICES} ${AWS_SERVICES}`)}[A-Z]|^(az|mg|AZ|MG)`);
/** These are plain in any letter case. */
const KNOWN_NOUN = new RegExp(
  `^${anyOf(`pnp msol github jira s3 ec2 iam cfn ddb sqs sns rds ssm r53 ecs ecr eks lmfunction ad(user|group|computer|account)
    mailbox distributiongroup unifiedgroup transportrule inboxrule team(user|channel|$)`)}`,
  'i',
);
/** These only build an argument for a later command, set up this shell, or ask a question. */
const STAYS_HERE = new RegExp(
  `^${anyOf(String.raw`\w+-\w*(context|session|sastoken|presignedurl|authentication) \w+-(az|azure|azurerm|mg|entra)(account|config|default|environment|profile|alias|datacollection|graphoption)
    \w+-azurermalias new-az\w+(config|configuration|object) (add|set|remove)-az\w+(subnet|rule|ip|probe|route|pool)config
    (set|add)-azvm(operatingsystem|sourceimage|osdisk|datadisk|networkinterface|sshpublickey|bootdiagnostic|plan)
    new-ddb(tableschema) add-ddb\w+schema (invoke|start|stop)-\w+(query|scan|search|whatif) invoke-kms(de|en)crypt
    \w+-githubconfiguration set-(jiraconfigserver|vsteamaccount) \w+-dbatools\w+`)}$`,
  'i',
);

/** What a cmdlet with no rule of its own does outside, if anything. `isRemote` is for one that is given another computer. */
export function kindByName(name: string, isRemote: boolean): EffectKind | null {
  const [written = '', noun = ''] = name.split('-');
  const verb = written.toLowerCase();
  if (!WRITING_VERBS.has(verb) || STAYS_HERE.test(name)) return null;
  if (/^git(hub|lab)/i.test(noun)) return 'forge';
  if (verb === 'send' || /^publish-sns/i.test(name)) return 'message';
  if (/^update-database$/i.test(name)) return 'migration';
  // What `Invoke-Command` runs is in its block, which is read for itself.
  if (PREFIXED.test(noun) || KNOWN_NOUN.test(noun) || verb === 'deploy' || (isRemote && !/^command$/i.test(noun)))
    return 'deploy';
  return verb.endsWith('publish') ? 'publish' : null;
}
