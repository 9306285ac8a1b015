import type { Session } from '../../shapes.ts';
import { currentSession, signIn } from '../client.ts';
import { fill, h } from '../dom.ts';
import { field, form, textInput } from '../parts.ts';

export function askToSignIn(): Promise<Session> {
  return new Promise((resolve) => {
    const name = textInput({ name: 'username', autocomplete: 'username', required: true });
    const password = h('input', {
      name: 'password',
      type: 'password',
      autocomplete: 'current-password',
      required: true,
    });
    const fields = [field('Name', name), field('Password', password)];
    const submit = async (): Promise<void> => {
      await signIn(name.value.trim(), password.value.trim());
      const session = await currentSession();
      if (session) resolve(session);
    };
    const content = [
      h('img', { src: 'icon.svg', alt: '' }),
      h('h1', {}, 'Sign in to Pinch'),
      h('div', { class: 'card' }, form(fields, h('button', { class: 'primary' }, 'Sign in'), submit)),
      h('p', { class: 'muted' }, 'No login yet? On the master, run ', h('code', {}, 'pinch-run user.add NAME')),
    ];
    fill(document.body, h('main', { class: 'sign-in' }, content));
    name.focus();
  });
}
