// What lies behind a Project, for Quicksave's own entry points that are handed one.
import { QuicksaveError } from '../model/errors.js';
import type { ProjectSite } from './project-site.js';

const sites = new WeakMap<object, ProjectSite>();

export function backedBy<Project extends object>(site: ProjectSite, project: Project): Project {
  sites.set(project, site);
  return project;
}

export function siteOf(project: object): ProjectSite {
  const site = sites.get(project);
  if (site) return site;
  const hint = "Pass what `await open(folder)` gives, with `open` from 'quicksave'.";
  throw new QuicksaveError('bad-argument', 'That is not an open Quicksave project.', hint);
}
