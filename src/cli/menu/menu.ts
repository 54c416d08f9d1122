// Every command, in the order of the help.

import { addArtefacts } from './artefacts.ts';
import { addAuthority } from './authority.ts';
import { program } from './command.ts';
import { addConnecting } from './connecting.ts';
import { addProving } from './proving.ts';
import { addReleasing } from './releasing.ts';
import { addReviewing } from './reviewing.ts';
import { addScoring } from './scoring.ts';
import { addServing } from './serving.ts';

export { program };

addConnecting();
addReviewing();
addProving();
addScoring();
addAuthority();
addArtefacts();
addReleasing();
addServing();
program.helpCommand('help [command]', 'show what a command takes, with an example');
